package admin

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/tools/dfs"
	"github.com/tuskfs/tuskfs/transfer/client"
)

func haadmin() tool {
	return tool{name: "haadmin", summary: "Show and change the roles of NameNodes", failure: failure, before: chooseNameservice, verbs: []verb{
		{"-getServiceState", "ID", 1, 1, "Print a NameNode's role. Before any command, -ns NAMESERVICE picks the cluster.", connected(serviceState)},
		{"-getAllServiceState", "", 0, 0, "Print every NameNode's address and role.", connected(allServiceStates)},
		{"-checkHealth", "ID", 1, 1, "Fail if the NameNode is unwell.", connected(checkHealth)},
		{"-failover", "[--forceactive] FROM TO", 2, 5, "Hand the active's role over, gracefully.", connected(failover)},
		{"-transitionToActive", "[--forceactive] [--forcemanual] ID", 1, 3,
			"Make a standby the active. Under automatic failover, each transition needs --forcemanual.", transition(client.Active)},
		{"-transitionToStandby", "[--forcemanual] ID", 1, 2, "Make a NameNode a standby.", transition(client.Standby)},
		{"-transitionToObserver", "[--forcemanual] ID", 1, 2, "Make a standby an observer.", transition(client.Observer)},
	}}
}

func chooseNameservice(s *session, args []string) (rest []string, err error) {
	if len(args) > 0 && args[0] == "-ns" {
		if len(args) == 1 {
			return nil, misuse("Missing nameservice ID")
		}
		s.authority, args = args[1], args[2:]
	}
	return args, nil
}

func (s *session) needHighAvailability() error {
	if !s.highlyAvailable() {
		return fmt.Errorf("HA is not enabled for %s: dfs.ha.namenodes lists no NameNodes for it", s.uri())
	}
	return nil
}

func (s *session) node(id string) (config.NameNodeAddress, error) {
	if err := s.needHighAvailability(); err != nil {
		return config.NameNodeAddress{}, err
	}
	var ids []string
	for _, node := range s.nodes {
		if node.ID == id {
			return node, nil
		}
		ids = append(ids, node.ID)
	}
	return config.NameNodeAddress{}, fmt.Errorf("Unable to determine service address for namenode '%s': want one of %s", id, strings.Join(ids, ", "))
}

func roleName(role client.Role) string { return strings.ToLower(role.String()) }

func serviceState(ctx context.Context, s *session, args []string) error {
	node, err := s.node(args[0])
	if err != nil {
		return err
	}
	status, err := s.status(ctx, node)
	if err == nil {
		s.printf("%s\n", roleName(status.Role))
	}
	return err
}

func allServiceStates(ctx context.Context, s *session, _ []string) error {
	if err := s.needHighAvailability(); err != nil {
		return err
	}
	for _, node := range s.nodes {
		status, err := s.status(ctx, node)
		state := roleName(status.Role)
		if err != nil {
			state = "Failed to connect: " + dfs.Describe(err)
		}
		s.printf("%-50s %-10s\n", node.RPC, state)
	}
	return nil
}

func checkHealth(ctx context.Context, s *session, args []string) error {
	node, err := s.node(args[0])
	if err != nil {
		return err
	}
	if err := s.client.NameNode(node.RPC).CheckHealth(ctx); err != nil {
		return fmt.Errorf("Health check failed: %w", err)
	}
	return nil
}

func transition(role client.Role) func(context.Context, *session, []string) error {
	return connected(func(ctx context.Context, s *session, args []string) error {
		rest := arguments(args)
		forced := rest.flag("-forcemanual")
		checkOthers := role == client.Active && !rest.flag("-forceactive")
		if err := rest.exactly(1); err != nil {
			return err
		}
		node, err := s.node(rest[0])
		if err != nil {
			return err
		}
		switch automatic, err := s.Config.AutomaticFailover(s.authority); {
		case err != nil:
			return err
		case automatic && !forced:
			return fmt.Errorf("Automatic failover is enabled for NameNode at %s. Use -failover, or add --forcemanual", node.RPC)
		case forced && !confirm(ctx, s.Stdin, s.Stderr, "With --forcemanual an election may undo this change. Go on?"):
			return errors.New("Aborted")
		}
		if checkOthers {
			if err := s.noOtherActive(ctx, node); err != nil {
				return err
			}
		}
		return s.client.NameNode(node.RPC).Transition(ctx, role, forced)
	})
}

func (s *session) noOtherActive(ctx context.Context, target config.NameNodeAddress) error {
	for _, other := range s.nodes {
		if other == target {
			continue
		}
		if status, err := s.status(ctx, other); err != nil {
			return fmt.Errorf("cannot tell whether %s is active (--forceactive goes on regardless): %w", other.ID, err)
		} else if status.Role == client.Active {
			return fmt.Errorf("Node %s is already active", other.ID)
		}
	}
	return nil
}

func failover(ctx context.Context, s *session, args []string) error {
	rest := arguments(args)
	forceActive := rest.flag("-forceactive")
	rest.flag("-forcefence") // The journal's epochs always fence.
	rest.flag("-forcemanual")
	if err := rest.exactly(2); err != nil {
		return err
	}
	from, fromErr := s.node(rest[0])
	to, toErr := s.node(rest[1])
	automatic, configErr := s.Config.AutomaticFailover(s.authority)
	if err := errors.Join(fromErr, toErr, configErr); err != nil {
		return err
	}
	if automatic {
		if err := s.client.NameNode(to.ZKFC).TakeOver(ctx); err != nil {
			return fmt.Errorf("Failover failed: %w", err)
		}
		s.printf("Failover to NameNode at %s successful\n", to.RPC)
		return nil
	}
	if err := s.manualFailover(ctx, from, to, forceActive); err != nil {
		return fmt.Errorf("Failover failed: %w", err)
	}
	s.printf("Failover from %s to %s successful\n", from.ID, to.ID)
	return nil
}

func (s *session) manualFailover(ctx context.Context, from, to config.NameNodeAddress, forceActive bool) error {
	switch status, err := s.status(ctx, to); {
	case from == to:
		return errors.New("Can't failover a service to itself")
	case err != nil:
		return err
	case status.Role != client.Standby:
		return fmt.Errorf("Can't failover to an %s service", roleName(status.Role))
	case !status.Ready && !forceActive:
		return fmt.Errorf("%s is not ready to become active: %s", to.ID, status.NotReadyReason)
	}
	successor, old := s.client.NameNode(to.RPC), s.client.NameNode(from.RPC)
	if err := successor.CheckHealth(ctx); err != nil {
		return fmt.Errorf("Can't failover to an unhealthy service: %w", err)
	}
	// One that does not answer needs no fencing: its lease runs out, and the new epoch shuts it out.
	status, err := s.status(ctx, from)
	wasActive := err == nil && status.Role == client.Active
	if wasActive {
		if err := old.Transition(ctx, client.Standby, false); err != nil {
			return err
		}
	}
	if err = successor.Transition(ctx, client.Active, false); err != nil && wasActive {
		return errors.Join(err, old.Transition(ctx, client.Active, false))
	}
	return err
}
