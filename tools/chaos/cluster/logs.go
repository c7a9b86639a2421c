package cluster

import (
	"fmt"
	"os"
	"regexp"
)

// survivedPanic matches what the servers, net/http among them, log when a panic ends one call and not the process.
var survivedPanic = regexp.MustCompile(`(panicked|panic serving).*`)

// CheckLogs returns the first panic that a daemon has survived.
func (c *Cluster) CheckLogs() error {
	for _, node := range c.nodes {
		text, err := os.ReadFile(node.logName())
		if err != nil {
			return err
		}
		if line := survivedPanic.Find(text); line != nil {
			return fmt.Errorf("something in %s %s", node.Name, line)
		}
	}
	return nil
}
