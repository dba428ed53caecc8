// Command servers starts Apache Kafka, Postgres and Redis on free ports, with
// data that it throws away afterwards.
//
// Given a command, it runs that with the servers' addresses in its environment.
// Given none, it prints them as shell exports and waits for Ctrl-C.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/viewcount/viewcount/internal/connect"
	"github.com/viewcount/viewcount/internal/localstack"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "servers:", err)
		os.Exit(1)
	}
}

func run(command []string) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if err := localstack.UseTools(); err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "viewcount-servers")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	stack, err := localstack.Start(ctx, localstack.Options{Dir: dir, Real: true})
	if err != nil {
		return err
	}
	defer stack.Stop()
	if err := localstack.CreateTopic(ctx, stack.Kafka.Address(), connect.DefaultTopic, 8, nil); err != nil {
		return err
	}
	environment := append(stack.Environment(), "VIEWCOUNT_TEST_BROKERS="+stack.Kafka.Address())
	if len(command) == 0 {
		for _, variable := range environment {
			fmt.Println("export", variable)
		}
		return stack.Wait(ctx)
	}
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Env = append(os.Environ(), environment...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	return cmd.Run()
}
