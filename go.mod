module github.com/tuskfs/tuskfs

go 1.26.0
