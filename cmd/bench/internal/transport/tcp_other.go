//go:build !linux

package transport

import "fmt"

func tuneTCP(_ uintptr, congestion string) error {
	return fmt.Errorf("only Linux lets a socket choose %s", congestion)
}
