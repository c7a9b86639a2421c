//go:build compat

package compat

import (
	"path/filepath"
	"testing"
)

// python returns an interpreter that has the packages of a requirements file.
func python(t testing.TB, requirements string) string {
	t.Helper()
	return filepath.Join(installed(t, func() (string, error) {
		return cached("python", []string{requirements}, func(dir string) error {
			if err := tool("python3", "-m", "venv", dir); err != nil {
				return err
			}
			return tool(filepath.Join(dir, "bin", "pip"), "install", "--quiet", "--no-compile", "-r", requirements)
		})
	}), "bin", "python")
}
