package admin

import (
	"context"
	"errors"
	"io/fs"
	"strconv"
	"time"

	"github.com/tuskfs/tuskfs/tools/cli"
	"github.com/tuskfs/tuskfs/tools/dfs"
)

// recoveryWait is how long one try waits for the file to close. Apache's tool sleeps as long between tries.
const recoveryWait = 5 * time.Second

func debug() tool {
	return tool{name: "debug", summary: "Close a file whose writer is gone", failure: 1, verbs: []verb{
		{"recoverLease", "-path PATH [-retries N]", 2, 4, "Take a file from its writer, and close it with every byte that was synced.", recoverLease},
	}, unsupported: []string{"verifyMeta", "computeMeta", "verifyEC"}}
}

func recoverLease(ctx context.Context, s *session, args []string) error {
	rest := arguments(args)
	name, nameErr := rest.value("-path", "")
	retries, retriesErr := rest.value("-retries", "1")
	if err := errors.Join(nameErr, retriesErr, rest.exactly(0)); err != nil {
		return err
	}
	tries, err := strconv.Atoi(retries)
	if err != nil || tries < 1 {
		return misuse("-retries %s: want a whole number above zero", retries)
	}
	if name == "" {
		return misuse("You must supply a -path argument to recoverLease.")
	}
	path, err := s.connectTo(name)
	if err != nil {
		return err
	}
	try := 0
	for try < tries && ctx.Err() == nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) {
		try++
		if err = s.tryRecovery(ctx, path, try == tries); err == nil {
			s.printf("recoverLease SUCCEEDED on %s\n", name)
			return nil
		} else if errors.Is(err, context.DeadlineExceeded) {
			s.warnf("recoverLease returned false.\n")
		} else {
			s.warnf("recoverLease got exception: %s\n", dfs.Describe(err))
		}
	}
	if try == 1 {
		s.warnf("Giving up on recoverLease for %s after 1 try.\n", name)
	} else {
		s.warnf("Giving up on recoverLease for %s after %d tries.\n", name, try)
	}
	return cli.Exit(1)
}

func (s *session) tryRecovery(ctx context.Context, path string, last bool) error {
	closed, err := s.client.RecoverLease(ctx, path)
	if closed || errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || err != nil && last {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, recoveryWait)
	defer cancel()
	if err != nil {
		<-ctx.Done() // The refusal, such as safe mode, may pass.
		return err
	}
	return s.client.WaitClosed(ctx, path)
}
