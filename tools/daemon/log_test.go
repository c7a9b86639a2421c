package daemon

import (
	"log/slog"
	"strings"
	"testing"

	"github.com/tuskfs/tuskfs/tools/config"
)

func TestLogFormat(t *testing.T) {
	for format, want := range map[string]string{"": ` msg=hello n=1`, "JSON": `,"msg":"hello","n":1}`, "xml": "tuskfs.log.format"} {
		var out strings.Builder
		log, err := NewLog(config.New(map[string]string{"tuskfs.log.format": format}), &out, slog.LevelInfo)
		if err != nil {
			out.WriteString(err.Error())
		} else {
			log.Info("hello", "n", 1)
		}
		if !strings.Contains(out.String(), want) {
			t.Errorf("the format %q gave %q", format, out.String())
		}
	}
}
