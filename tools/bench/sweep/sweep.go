package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/tuskfs/tuskfs/tools/config"
	"github.com/tuskfs/tuskfs/transfer/client"
)

// The interfaces, as cells name them.
const (
	viaGo      = "go"
	viaJava    = "java"
	viaShell   = "dfs"
	viaWebHDFS = "webhdfs"
)

// cellLimit ends a cell that hangs. It allows for Hadoop's default of 10.5 minutes until a DataNode is dead.
const cellLimit = 20 * time.Minute

// A sweeper is one run.
type sweeper struct {
	options
	site     *site
	drivers  map[string]driver
	progress io.Writer
	cells    []cell
	failed   int
}

// sweep goes on after a cell fails, and then returns an error too.
func sweep(ctx context.Context, o options, progress io.Writer) (_ []cell, err error) {
	s := &sweeper{options: o, progress: progress, drivers: map[string]driver{}}
	defer func() { err = errors.Join(err, s.close(ctx)) }()
	if err := s.connect(ctx); err != nil {
		return nil, err
	}
	missing := map[string]string{}
	if o.classPath == "" {
		missing[viaJava] = "no -java"
	}
	if o.tuskfs == nil {
		missing[viaShell] = "no -tuskfs"
	}
	for _, f := range s.site.features() {
		for _, via := range []string{viaGo, viaJava, viaShell, viaWebHDFS} {
			s.cell(ctx, f.name+"/"+via, cmp.Or(f.leftOut[via], missing[via]), func(ctx context.Context) (int, time.Duration, error) {
				return s.site.measure(ctx, f, s.drivers[via], o.length)
			})
		}
	}
	leftOut := ""
	if o.loseDataNode == "" {
		leftOut = "no -lose-datanode"
	}
	s.cell(ctx, "repair", leftOut, func(ctx context.Context) (int, time.Duration, error) {
		took, err := s.site.repair(ctx, o.loseDataNode)
		return 1, took, err
	})
	switch {
	case ctx.Err() != nil:
		return s.cells, ctx.Err()
	case len(s.cells) == 0:
		return nil, errors.New("-only and -skip leave no cell")
	case s.failed > 0:
		return s.cells, fmt.Errorf("%d of %d cells failed", s.failed, len(s.cells))
	}
	return s.cells, nil
}

func (s *sweeper) cell(ctx context.Context, name, leftOut string, measure func(context.Context) (int, time.Duration, error)) {
	if ctx.Err() != nil || s.only != nil && !s.only.MatchString(name) || s.skip != nil && s.skip.MatchString(name) {
		return
	}
	c := cell{Name: name, LeftOut: leftOut}
	if leftOut == "" {
		ctx, cancel := context.WithTimeout(ctx, cellLimit+2*s.length)
		defer cancel()
		if trials, took, err := measure(ctx); err != nil {
			c.Error = err.Error()
			s.failed++
		} else {
			c.Trials, c.Seconds = trials, took.Seconds()
		}
	}
	s.cells = append(s.cells, c)
	fmt.Fprintf(s.progress, "%-26s %s\n", name, c.outcome())
}

func (s *sweeper) connect(ctx context.Context) error {
	settings, err := config.Load(config.Sources{Dir: s.conf})
	if err != nil {
		return err
	}
	native, err := settings.Client("")
	if err != nil {
		return err
	}
	web, err := settings.HTTPClient()
	if err != nil {
		return err
	}
	helper, err := dialGo(native)
	if err != nil {
		return err
	}
	active, err := activeHTTP(ctx, settings, helper)
	if err != nil {
		return errors.Join(err, helper.Close())
	}
	s.site = newSite(helper, s.shrink)
	s.drivers[viaGo] = &pool{dial: func() (connection, error) { return dialGo(native) }}
	s.drivers[viaShell] = &pool{dial: func() (connection, error) { return shell{s.tuskfs, s.conf}, nil }}
	s.drivers[viaWebHDFS] = &pool{dial: func() (connection, error) {
		transport := &http.Transport{TLSClientConfig: web.TLS, DisableCompression: true}
		return webHDFS{transport, web.URL(active, "/webhdfs/v1"), helper.User()}, nil
	}}
	if s.classPath == "" {
		return nil
	}
	stock, err := startJava(ctx, s.classPath, s.conf, s.progress)
	if err == nil {
		s.drivers[viaJava] = stock
	}
	return err
}

func activeHTTP(ctx context.Context, settings *config.Config, c goClient) (string, error) {
	if _, err := c.Stat(ctx, "/"); err != nil {
		return "", err
	}
	uri, err := settings.DefaultFS()
	if err != nil {
		return "", err
	}
	nodes, err := settings.NameNodeAddresses(uri.Host)
	if err != nil {
		return "", err
	}
	if len(nodes) == 1 {
		return nodes[0].HTTP, nil
	}
	for _, node := range nodes {
		if status, err := c.NameNode(node.RPC).Status(ctx); err == nil && status.Role == client.Active {
			return node.HTTP, nil
		}
	}
	return "", errors.New("no NameNode is active")
}

func (s *sweeper) close(ctx context.Context) (err error) {
	for _, d := range s.drivers {
		err = errors.Join(err, d.Close())
	}
	if s.site != nil {
		err = errors.Join(err, s.site.erase(ctx, s.site.shared), s.site.Close())
	}
	return err
}
