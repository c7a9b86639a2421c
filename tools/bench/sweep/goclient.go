package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/tuskfs/tuskfs/transfer/client"
)

type goClient struct{ *client.Client }

func dialGo(options client.Options) (goClient, error) {
	c, err := client.New(options)
	return goClient{c}, err
}

func (g goClient) do(ctx context.Context, c call) (string, error) {
	switch c.Op {
	case opWrite, opAppend:
		return "", g.write(ctx, c)
	case opRead, opReadFrom:
		return g.read(ctx, c)
	case opStat:
		status, err := g.Stat(ctx, c.Path)
		return statAnswer(status.IsDir, status.Size), err
	case opExists:
		_, err := g.Stat(ctx, c.Path)
		if errors.Is(err, fs.ErrNotExist) {
			return "no", nil
		}
		return "yes", err
	case opList:
		var names digest
		for entry, err := range g.List(ctx, c.Path) {
			if err != nil {
				return "", err
			}
			names.addName(entry.Name())
		}
		return names.String(), nil
	case opMkdir:
		return "", g.MkdirAll(ctx, c.Path, 0o755)
	case opRename:
		return "", g.Rename(ctx, c.Path, c.Args[0])
	case opDelete:
		return "", g.RemoveAll(ctx, c.Path)
	case opTruncate, opTruncateWait:
		if done, err := g.Truncate(ctx, c.Path, c.N); done || err != nil || c.Op == opTruncate {
			return "", err
		}
		return "", g.WaitClosed(ctx, c.Path)
	case opWaitClosed:
		return "", g.WaitClosed(ctx, c.Path)
	case opConcat:
		return "", g.Concat(ctx, c.Path, c.Args...)
	case opModifyACL:
		entries, err := client.ParseACL(c.Args[0], true)
		if err != nil {
			return "", err
		}
		return "", g.ModifyACL(ctx, c.Path, entries)
	case opACL:
		acl, err := g.ACL(ctx, c.Path)
		return aclAnswer(fmt.Sprint(acl.Entries)), err
	case opSetQuota:
		return "", g.SetQuota(ctx, c.Path, c.N, client.KeepQuota)
	case opQuota:
		usage, err := g.QuotaUsage(ctx, c.Path)
		return fmt.Sprint(usage.NameQuota, usage.Names), err
	case opAllowSnapshots:
		return "", g.AllowSnapshots(ctx, c.Path)
	case opDisallowSnapshots:
		return "", g.DisallowSnapshots(ctx, c.Path)
	case opSnapshot:
		_, err := g.CreateSnapshot(ctx, c.Path, c.Args[0])
		return "", err
	case opDropSnapshot:
		return "", g.DeleteSnapshot(ctx, c.Path, c.Args[0])
	case opDiff:
		differences, err := g.SnapshotDiff(ctx, c.Path, c.Args[0], c.Args[1])
		return fmt.Sprint(len(differences)), err
	case opDu:
		summary, err := g.ContentSummary(ctx, c.Path)
		return fmt.Sprint(summary.Size), err
	}
	return "", errors.ErrUnsupported
}

func (g goClient) write(ctx context.Context, c call) (err error) {
	var w *client.Writer
	if c.Op == opAppend {
		w, err = g.Append(ctx, c.Path, client.AppendOptions{})
	} else {
		w, err = g.Create(ctx, c.Path, client.CreateOptions{})
	}
	if err != nil {
		return err
	}
	for left := c.N; left > 0 && err == nil; left -= int64(len(pattern)) {
		_, err = w.Write(pattern[:min(left, int64(len(pattern)))])
	}
	return errors.Join(err, w.Close())
}

func (g goClient) read(ctx context.Context, c call) (string, error) {
	r, err := g.Open(ctx, c.Path)
	if err != nil {
		return "", err
	}
	defer r.Close()
	if _, err := r.Seek(c.N, io.SeekStart); err != nil {
		return "", err
	}
	return digestOf(r)
}
