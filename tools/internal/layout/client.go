package layout

import (
	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// NewClient returns a client of the default file system, for the user who runs the daemons.
func NewClient(settings *config.Config) (*client.Client, error) {
	options, err := settings.Client("")
	if err != nil {
		return nil, err
	}
	return client.New(options)
}
