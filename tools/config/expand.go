package config

import (
	"fmt"
	"os"
	"os/user"
	"path/filepath"
	"regexp"
	"strings"
)

// maxSubstitutions bounds the variables expanded in one value, and so ends a cycle. It is Hadoop's limit.
const maxSubstitutions = 20

var (
	variable    = regexp.MustCompile(`\$\{([^${} ]+)\}`)
	envVariable = regexp.MustCompile(`^env\.([^:-]+)(?:(:?-)(.*))?$`)
)

// expand replaces each ${name}, innermost first. Hadoop leaves an unknown one in place, and then makes a folder of that name.
func (c *Config) expand(value string) (string, error) {
	for range maxSubstitutions + 1 {
		match := variable.FindStringSubmatchIndex(value)
		if match == nil {
			return value, nil
		}
		replacement, err := c.variable(value[match[2]:match[3]])
		if err != nil {
			return "", err
		}
		value = value[:match[0]] + replacement + value[match[1]:]
	}
	return "", fmt.Errorf("more than %d variables to expand: does one refer to itself?", maxSubstitutions)
}

func (c *Config) variable(name string) (string, error) {
	if parts := envVariable.FindStringSubmatch(name); parts != nil {
		return environment(parts[1], parts[2], parts[3])
	}
	if value, ok := c.raw(name); ok {
		return value, nil
	}
	// Java's system properties, and the one default that other values build on.
	switch name {
	case "hadoop.tmp.dir":
		return filepath.ToSlash(os.TempDir()) + "/hadoop-${user.name}", nil
	case "java.io.tmpdir":
		return os.TempDir(), nil
	case "user.dir":
		return os.Getwd()
	case "user.home":
		return os.UserHomeDir()
	case "user.name":
		return accountName(user.Current())
	}
	return "", fmt.Errorf("${%s} is not defined", name)
}

// accountName names the process's user. In a container its id may have no name, and then HADOOP_USER_NAME gives one.
func accountName(account *user.User, err error) (string, error) {
	if err == nil {
		// Windows puts the domain first.
		return account.Username[strings.LastIndex(account.Username, `\`)+1:], nil
	}
	if name := os.Getenv("HADOOP_USER_NAME"); name != "" {
		return name, nil
	}
	return "", fmt.Errorf("cannot tell ${user.name}; set HADOOP_USER_NAME: %w", err)
}

// environment follows the shell: NAME-x falls back when NAME is unset, and NAME:-x also when it is empty.
func environment(name, operator, fallback string) (string, error) {
	value, set := os.LookupEnv(name)
	switch {
	case operator == ":-" && value == "", operator == "-" && !set:
		return fallback, nil
	case !set:
		return "", fmt.Errorf("the environment variable %s is not set", name)
	}
	return value, nil
}
