//go:build linux

package main

import (
	"os"
	"os/exec"
	"syscall"

	"github.com/viewcount/viewcount/internal/localstack"
)

// process is one running copy of a contender.
type process struct {
	*exec.Cmd
	listen string // where a viewcount worker serves its profiles
	log    string
	exited chan struct{}
}

func startProcess(command, environment []string, logPath string) (*process, error) {
	port, err := localstack.FreePort()
	if err != nil {
		return nil, err
	}
	log, err := os.Create(logPath)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	p := &process{
		Cmd:    exec.Command(command[0], command[1:]...),
		listen: localstack.Config{Port: port}.Address(),
		log:    logPath,
		exited: make(chan struct{}),
	}
	p.Env = append(append(os.Environ(), environment...), "VIEWCOUNT_LISTEN="+p.listen)
	p.Stdout, p.Stderr = log, log
	p.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err := p.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.Wait()
		close(p.exited)
	}()
	return p, nil
}

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// kill gives the contender no chance to finish work after the clock has stopped.
func (p *process) kill() {
	_ = p.Process.Kill()
	<-p.exited
}

func (p *process) logTail() []byte {
	log, _ := os.ReadFile(p.log)
	return log[max(0, len(log)-4000):]
}
