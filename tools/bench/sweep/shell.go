package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"path"
	"slices"
	"strings"
)

// A program runs `tuskfs` with arguments.
type program func(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error

func binary(file string) program {
	return func(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) error {
		command := exec.CommandContext(ctx, file, args...)
		command.Stdin, command.Stdout, command.Stderr = stdin, stdout, stderr
		return command.Run()
	}
}

// A shell runs a command for each call, as a script would. Files' bytes go through its standard input and output.
type shell struct {
	tuskfs program
	conf   string
}

func (shell) Close() error { return nil }

func (s shell) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, command string, args ...string) error {
	var complaint strings.Builder
	if err := s.tuskfs(ctx, slices.Concat([]string{command, "--config", s.conf}, args), stdin, stdout, &complaint); err != nil {
		return fmt.Errorf("%w: %s", err, strings.TrimSpace(complaint.String()))
	}
	return nil
}

func (s shell) do(ctx context.Context, c call) (string, error) {
	words := commandLine(c)
	if words == nil {
		return "", errors.ErrUnsupported
	}
	switch c.Op {
	case opWrite, opAppend:
		return "", s.stream(ctx, content(c.N), io.Discard, words[0], words[1:]...)
	case opRead:
		var read digest
		err := s.stream(ctx, nil, &read, words[0], words[1:]...)
		return read.String(), err
	}
	var out strings.Builder
	if err := s.stream(ctx, nil, &out, words[0], words[1:]...); err != nil {
		return "", err
	}
	return shellAnswer(c.Op, out.String())
}

func commandLine(c call) []string {
	n := fmt.Sprint(c.N)
	switch c.Op {
	case opModifyACL:
		return []string{"dfs", "-setfacl", "-m", c.Args[0], c.Path}
	case opSetQuota:
		if c.N < 0 {
			return []string{"dfsadmin", "-clrQuota", c.Path}
		}
		return []string{"dfsadmin", "-setQuota", n, c.Path}
	}
	start, ok := map[op]string{
		opWrite: "dfs -put -", opAppend: "dfs -appendToFile -", opRead: "dfs -cat", opStat: "dfs -stat %F,%b", opList: "dfs -ls -C",
		opMkdir: "dfs -mkdir -p", opRename: "dfs -mv", opDelete: "dfs -rm -r -skipTrash", opConcat: "dfs -concat",
		opTruncate: "dfs -truncate " + n, opTruncateWait: "dfs -truncate -w " + n, opACL: "dfs -getfacl", opQuota: "dfs -count -u",
		opSnapshot: "dfs -createSnapshot", opDropSnapshot: "dfs -deleteSnapshot", opDiff: "snapshotDiff", opDu: "dfs -du -s", opFsck: "fsck",
	}[c.Op]
	if !ok {
		return nil
	}
	return slices.Concat(strings.Fields(start), []string{c.Path}, c.Args)
}

func shellAnswer(asked op, out string) (string, error) {
	switch asked {
	case opStat:
		return strings.Replace(strings.TrimSpace(out), ",", " ", 1), nil
	case opList:
		var names digest
		for line := range strings.Lines(out) {
			names.addName(path.Base(strings.TrimSpace(line)))
		}
		return names.String(), nil
	case opACL:
		return aclAnswer(out), nil
	case opQuota:
		var quota, left int64
		_, err := fmt.Sscan(out, &quota, &left)
		return fmt.Sprint(quota, quota-left), err
	case opDiff:
		return fmt.Sprint(strings.Count(out, "\t")), nil
	case opDu:
		size, _, _ := strings.Cut(out, " ")
		return size, nil
	case opFsck:
		return fsckAnswer(out), nil
	}
	return "", nil
}
