package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"

	"github.com/tuskfs/tuskfs/transfer/client"
)

// A log whose records outlive a power cut, and that can be read while it is written.
func ExampleWriter_Sync() {
	options, err := shared.Client("") // Or client.Options{NameNodes: []string{"127.0.0.1:8020"}}.
	if err != nil {
		log.Fatal(err)
	}
	c, err := client.New(options)
	if err != nil {
		log.Fatal(err)
	}
	ctx := context.Background()
	w, err := c.Create(ctx, "/logs/app.log", client.CreateOptions{Overwrite: true})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprintln(w, "started") // Sync returns this write's error too.
	if err := w.Sync(); err != nil {
		log.Fatal(err)
	}
	text, err := c.ReadFile(ctx, "/logs/app.log")
	if err := errors.Join(err, w.Close(), c.Close()); err != nil {
		log.Fatal(err)
	}
	fmt.Print(string(text))
	// Output: started
}
