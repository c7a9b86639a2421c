package cli_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/tuskfs/tuskfs/tools/cli"
)

func show(_ context.Context, env *cli.Env, args []string) error {
	switch strings.Join(args, " ") {
	case "exit":
		return fmt.Errorf("wrapped: %w", cli.Exit(255))
	case "fail":
		return errors.New("it broke")
	}
	value, _, _ := env.Config.Get("k")
	uri, err := env.Config.DefaultFS()
	fmt.Fprintln(env.Stdout, value, uri, args)
	return err
}

func TestGenericOptionsAndExitStatus(t *testing.T) {
	t.Setenv("HADOOP_CONF_DIR", t.TempDir())
	for _, test := range []struct {
		args, want string
		status     int
	}{
		{"show -D k=a=b -fs hdfs://h:1 -ls -D x", "a=b hdfs://h:1 [-ls -D x]", 0},
		{"show -Dk=1 -Dk=2 -h", "2 hdfs://127.0.0.1:8020 [-h]", 0},
		{"--config absent show", "configuration folder", 1},
		{"show -conf absent.xml", "absent.xml", 1},
		{"show -D k", "tuskfs show: -D k: want KEY=VALUE", 1},
		{"show -fs", "-fs needs a value", 1},
		{"show --help", "Usage of show.", 0},
		{"help show", "-conf FILE", 0},
		{"show fail", "tuskfs show: it broke", 1},
		{"show exit", "", 255},
		{"shw", "Did you mean", 1},
	} {
		var output strings.Builder
		commands := []*cobra.Command{cli.Hadoop("show", "Shows.", "Usage of show.", show)}
		status := cli.Main(t.Context(), commands, strings.Fields(test.args), nil, &output, &output)
		if status != test.status || !strings.Contains(output.String(), test.want) || (test.want == "") != (output.Len() == 0) {
			t.Errorf("%s: got %d and %q, want %d and %q", test.args, status, &output, test.status, test.want)
		}
	}
}
