package config

import (
	"errors"

	"github.com/tuskfs/tuskfs/transfer/webhdfs"
)

// DataNodeWebHDFS returns the options of a DataNode's half of WebHDFS.
func (c *Config) DataNodeWebHDFS() (webhdfs.DataOptions, error) {
	r := c.read()
	client, err := c.Client(r.nameservice())
	o := webhdfs.DataOptions{Options: r.webHDFS(), Client: client, Authority: r.nameservice()}
	if o.Authority == "" {
		// A DataNode finds its NameNode as a NameNode finds itself, which fs.defaultFS need not tell.
		o.Authority = r.rpcAddress()
		o.Client.NameNodes = []string{o.Authority}
	}
	return o, errors.Join(err, r.err())
}

func (r *reader) webHDFS() webhdfs.Options {
	return webhdfs.Options{StaticUser: r.text("hadoop.http.staticuser.user", "dr.who")}
}
