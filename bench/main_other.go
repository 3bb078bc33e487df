//go:build !linux

package main

import "log"

func main() {
	log.SetFlags(0)
	log.Fatal("bench: only Linux can pin processes to cores, which the benchmark needs")
}
