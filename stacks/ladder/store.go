package main

import (
	"net"
	"strconv"

	"github.com/gomodule/redigo/redis"
)

// maxIdle is above the calls that the studies have in flight, so that a pool closes no connection.
const maxIdle = 256

// receipt is what is stored of a record, whatever its codec.
type receipt struct {
	id       int64
	checksum uint32
}

// store keeps receipts in Redis. A nil one keeps nothing.
type store struct {
	// connect returns a connection, which the caller closes.
	connect func() (redis.Conn, error)
}

func newStore(address string, pooled bool) *store {
	dial := func() (redis.Conn, error) {
		conn, err := net.Dial("tcp", address)
		if err != nil {
			return nil, err
		}
		// Close then resets it. In TIME_WAIT it would hold its port, and thousands a second would use up all.
		if err := conn.(*net.TCPConn).SetLinger(0); err != nil {
			conn.Close()
			return nil, err
		}
		return redis.NewConn(conn, 0, 0), nil
	}
	if !pooled {
		return &store{dial}
	}
	pool := &redis.Pool{Dial: dial, MaxIdle: maxIdle}
	return &store{func() (redis.Conn, error) { return pool.Get(), nil }} // a failure to dial comes with its first use
}

// save sends a SET for each receipt, all in one round trip, and waits for every answer.
func (s *store) save(receipts ...receipt) error {
	if s == nil {
		return nil
	}
	conn, err := s.connect()
	if err != nil {
		return err
	}
	defer conn.Close()
	for _, r := range receipts {
		if err := conn.Send("SET", "order:"+strconv.FormatInt(r.id, 10), int64(r.checksum)); err != nil {
			return err
		}
	}
	if err := conn.Flush(); err != nil {
		return err
	}
	for range receipts {
		if _, err := conn.Receive(); err != nil {
			return err
		}
	}
	return nil
}
