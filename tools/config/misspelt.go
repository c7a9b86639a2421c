package config

import (
	"maps"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// maxSlips is how many letters a key may be off, and still be taken for a misspelling of another.
// No setting of Hadoop 3.5 is that near to one that TuskFS reads.
const maxSlips = 2

// A Misspelling is a key that nothing reads, though it was meant to be read.
type Misspelling struct {
	Key, Meant string // Meant is empty if no key is near.
}

func (m Misspelling) String() string {
	if m.Meant == "" {
		return "there is no setting " + m.Key
	}
	return "there is no setting " + m.Key + "; did you mean " + m.Meant + "?"
}

// Misspellings finds unknown keys that start with "tuskfs.", or are nearly one that TuskFS reads. Site files hold many
// other keys, for other programs.
func (c *Config) Misspellings() (found []Misspelling) {
	known := c.knownKeys()
	for _, key := range slices.Sorted(maps.Keys(c.values)) {
		if _, isKnown := slices.BinarySearch(known, key); isKnown {
			continue
		}
		nearest, slips := "", maxSlips+1
		for _, candidate := range known {
			if distance := levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(candidate)); distance < slips {
				nearest, slips = candidate, distance
			}
		}
		if nearest != "" || strings.HasPrefix(key, "tuskfs.") {
			found = append(found, Misspelling{key, nearest})
		}
	}
	return found
}

// knownKeys are sorted, and include each key's forms for the configured nameservices and NameNodes.
func (c *Config) knownKeys() (known []string) {
	r, suffixes := c.read(), []string{""}
	for _, nameservice := range r.list("dfs.nameservices", "") {
		suffixes = append(suffixes, "."+nameservice)
		for _, id := range r.list("dfs.ha.namenodes."+nameservice, "") {
			suffixes = append(suffixes, "."+nameservice+"."+id)
		}
	}
	for key := range defaults() {
		for _, suffix := range suffixes {
			known = append(known, strings.TrimSuffix(key, ".")+suffix)
		}
	}
	known = slices.AppendSeq(known, maps.Keys(renamed))
	slices.Sort(known)
	return known
}
