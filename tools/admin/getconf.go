package admin

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/tuskfs/tuskfs/tools/config"
)

func getconf() tool {
	return tool{name: "getconf", summary: "Print settings", failure: failure, verbs: []verb{
		{"-confKey", "KEY", 1, 1, "Print a setting, as the site files and -D give it.",
			func(_ context.Context, s *session, args []string) error { return s.printSetting(args[0]) }},
		{"-namenodes", "", 0, 0, "Print the NameNodes' hosts.", printAddresses(nameNodeAddresses, hosts)},
		{"-nnRpcAddresses", "", 0, 0, "Print the NameNodes' RPC addresses.", printAddresses(nameNodeAddresses, lines)},
		{"-journalNodes", "", 0, 0, "Print the JournalNodes' hosts.", printAddresses((*config.Config).JournalMembers, distinctHosts)},
		{"-includeFile", "", 0, 0, "Print dfs.hosts.", setting("dfs.hosts")},
		{"-excludeFile", "", 0, 0, "Print dfs.hosts.exclude.", setting("dfs.hosts.exclude")},
	}, unsupported: []string{"secondaryNameNodes", "backupNodes"}}
}

func setting(key string) func(context.Context, *session, []string) error {
	return func(_ context.Context, s *session, _ []string) error { return s.printSetting(key) }
}

func (s *session) printSetting(key string) error {
	value, found, err := s.Config.GetOrDefault(key)
	if err != nil {
		return err
	}
	if !found {
		return fmt.Errorf("Configuration %s is missing.", key)
	}
	s.printf("%s\n", strings.TrimSpace(value))
	return nil
}

func nameNodeAddresses(c *config.Config) (addresses []string, err error) {
	nodes, err := c.NameNodeAddresses("")
	for _, node := range nodes {
		addresses = append(addresses, node.RPC)
	}
	return addresses, err
}

func printAddresses(read func(*config.Config) ([]string, error), spell func([]string) string) func(context.Context, *session, []string) error {
	return func(_ context.Context, s *session, _ []string) error {
		addresses, err := read(s.Config)
		if err == nil {
			s.printf("%s\n", spell(addresses))
		}
		return err
	}
}

func lines(addresses []string) string { return strings.Join(addresses, "\n") }

func hosts(addresses []string) string { return strings.Join(hostsOf(addresses), " ") }

func distinctHosts(addresses []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(hostsOf(addresses)))), " ")
}

func hostsOf(addresses []string) []string {
	names := make([]string, len(addresses))
	for i, address := range addresses {
		names[i], _, _ = net.SplitHostPort(address) // The settings' reader has checked it.
	}
	return names
}
