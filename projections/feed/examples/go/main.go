// This program prints the files that are finished at or below a folder, and goes on after a restart where it stopped.
//
//	go run . "nats://$(tuskfs journal credentials)@127.0.0.1:4222" /incoming
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/tuskfs/tuskfs/projections/feed/change"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("give the feed's URL and a folder")
	}
	log.Fatal(watch(context.Background(), os.Args[1], os.Args[2]))
}

func watch(ctx context.Context, url, folder string) error {
	conn, err := nats.Connect(url, nats.MaxReconnects(-1))
	if err != nil {
		return err
	}
	defer conn.Close()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	// With one message out at a time, a redelivery cannot overtake a later message.
	consumer, err := js.CreateOrUpdateConsumer(ctx, "tuskfs", jetstream.ConsumerConfig{
		Durable: "go-example", FilterSubjects: change.Filters("tuskfs", folder), MaxAckPending: 1,
	})
	if err != nil {
		return err
	}
	messages, err := consumer.Messages(jetstream.WithMessagesErrOnMissingHeartbeat(false))
	for last := (change.Change{}); err == nil; {
		var message jetstream.Msg
		if message, err = messages.Next(); err != nil {
			break
		}
		c, decodeErr := change.Decode(message.Data())
		if decodeErr == nil && c.After(&last) { // A real consumer stores last together with its results.
			if last = c; c.Op == "close" {
				fmt.Printf("%d %q %d\n", c.Txid, c.Path, c.Length)
			}
		}
		err = errors.Join(decodeErr, message.Ack())
	}
	return err
}
