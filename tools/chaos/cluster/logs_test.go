package cluster

import (
	"os"
	"testing"
)

func TestASurvivedPanicIsFoundInTheLog(t *testing.T) {
	c := &Cluster{dir: t.TempDir()}
	c.nodes = []*Node{{Name: "nn1", cluster: c}}
	for line, bad := range map[string]bool{`msg="a transfer failed"`: false, `msg="a call panicked"`: true, `msg="http: panic serving a"`: true} {
		if err := os.WriteFile(c.nodes[0].logName(), []byte("first\n"+line+"\nlast\n"), 0o600); err != nil {
			t.Fatal(err)
		}
		if err := c.CheckLogs(); (err != nil) != bad {
			t.Errorf("%s: %v", line, err)
		}
	}
}
