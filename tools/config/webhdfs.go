package config

import (
	"errors"

	"github.com/tuskfs/tuskfs/projections/webhdfs"
	rest "github.com/tuskfs/tuskfs/transfer/webhdfs"
)

// DataNodeWebHDFS returns the options of a DataNode's half of WebHDFS.
func (c *Config) DataNodeWebHDFS() (rest.DataOptions, error) {
	r := c.read()
	client, err := c.Client(r.nameservice())
	o := rest.DataOptions{Options: r.rest(r.text("dfs.datanode.hostname", "")), Client: client, Authority: r.nameservice()}
	if o.Authority == "" {
		// A DataNode finds its NameNode as a NameNode finds itself, which fs.defaultFS need not tell.
		o.Authority = r.rpcAddress()
		o.Client.NameNodes = []string{o.Authority}
	}
	return o, errors.Join(err, r.err())
}

func (r *reader) webHDFS(self NameNodeAddress) webhdfs.Options {
	return webhdfs.Options{Options: r.rest(hostOf(self.HTTP)), HomePrefix: r.text("dfs.user.home.dir.prefix", "/user")}
}

func (r *reader) rest(hostname string) rest.Options {
	return rest.Options{StaticUser: r.text("hadoop.http.staticuser.user", "dr.who"), Hostname: hostname}
}
