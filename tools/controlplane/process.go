package controlplane

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
)

const (
	loopback     = "127.0.0.1"
	logTailBytes = 2000
)

type process struct {
	command *exec.Cmd
	log     string
	exited  chan struct{}
}

func startProcess(program string, args, env []string, log string) (*process, error) {
	output, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer output.Close()

	p := &process{command: exec.Command(program), log: log, exited: make(chan struct{})}
	p.command.Args, p.command.Stdout, p.command.Stderr = args, output, output
	p.command.Env = append(append(os.Environ(), env...), "GOGC=400") // these servers hold little, so memory is the cheaper
	p.command.SysProcAttr = dieWithParent()
	if err := p.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		_ = p.command.Wait() // failure reads the outcome from ProcessState
		close(p.exited)
	}()
	return p, nil
}

// kill does not ask first: the data is thrown away, and a graceful stop takes many seconds.
func (p *process) kill() {
	_ = p.command.Process.Kill() // it fails only if the process is gone already
	<-p.exited
}

// failure is nil while the process runs, and has the end of its log afterwards.
func (p *process) failure() error {
	select {
	case <-p.exited:
		log, _ := os.ReadFile(p.log)
		return fmt.Errorf("%s ended (%s):\n%s", filepath.Base(p.command.Path), p.command.ProcessState, log[max(0, len(log)-logTailBytes):])
	default:
		return nil
	}
}

// freePorts holds each port until it has them all, so that they differ.
func freePorts(count int) ([]string, error) {
	ports := make([]string, count)
	for i := range ports {
		listener, err := net.Listen("tcp", loopback+":0")
		if err != nil {
			return nil, err
		}
		defer listener.Close()
		if _, ports[i], err = net.SplitHostPort(listener.Addr().String()); err != nil {
			return nil, err
		}
	}
	return ports, nil
}
