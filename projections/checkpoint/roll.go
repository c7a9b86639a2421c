package checkpoint

import (
	"context"
	"errors"
	"net/http"
)

// rollAnywhere rolls the log, or asks the active to.
func (s *Service) rollAnywhere(ctx context.Context, peers []peer) error {
	if s.node.Role() == Active {
		return s.roll(ctx)
	}
	for _, p := range peers {
		if p.Role == Active {
			ctx, cancel := context.WithTimeout(ctx, askTimeout)
			defer cancel()
			return s.options.peers().ask(ctx, http.MethodPost, p.Address, "roll=1", s.options.rollToken(), &struct{}{})
		}
	}
	return nil
}

func (s *Service) roll(ctx context.Context) error {
	if s.node.Role() != Active {
		return errors.New("this NameNode is not the active")
	}
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	_, err := s.node.Roll(ctx)
	return err
}

// rollAt rolls the log, on the active, if the open segment has that many records.
func (s *Service) rollAt(records uint64) func(context.Context) error {
	return func(ctx context.Context) error {
		if s.node.Role() != Active {
			return nil
		}
		status, err := s.storage.log.Status(ctx)
		if err != nil {
			return err
		}
		finalized := uint64(status.First) - 1
		if ends := finalizedEnds(status.Segments); len(ends) > 0 {
			finalized = ends[len(ends)-1]
		}
		if s.node.View().Txid() < finalized+records {
			return nil
		}
		return s.roll(ctx)
	}
}
