package main

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/gomodule/redigo/redis"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// samples is how many orders exist at the start. Their ids, from 1, are in ids.csv.
const samples = 100

// store is the service. Each call is one Redis command.
type store struct {
	UnimplementedOrdersServer
	redis *redis.Pool
}

func newStore(address string) *store {
	dial := func() (redis.Conn, error) { return redis.Dial("tcp", address) }
	return &store{redis: &redis.Pool{Dial: dial, MaxIdle: 64, MaxActive: 64, Wait: true}}
}

func (s *store) do(ctx context.Context, command string, args ...any) (any, error) {
	conn, err := s.redis.GetContext(ctx)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	return conn.Do(command, args...)
}

func (s *store) Get(ctx context.Context, request *GetRequest) (*Order, error) {
	data, err := redis.Bytes(s.do(ctx, "GET", "order:"+request.GetId()))
	if errors.Is(err, redis.ErrNil) {
		return nil, status.Error(codes.NotFound, "there is no such order")
	}
	if err != nil {
		return nil, status.Error(codes.Unavailable, err.Error())
	}
	order := new(Order)
	return order, proto.Unmarshal(data, order)
}

func (s *store) Create(ctx context.Context, order *Order) (*Order, error) {
	if len(order.GetItems()) == 0 {
		return nil, status.Error(codes.InvalidArgument, "an order needs an item")
	}
	order.Id = rand.Text()
	return order, s.put(ctx, order)
}

func (s *store) put(ctx context.Context, order *Order) error {
	data, err := proto.Marshal(order)
	if err != nil {
		return err
	}
	if _, err := s.do(ctx, "SET", "order:"+order.GetId(), data); err != nil {
		return status.Error(codes.Unavailable, err.Error())
	}
	return nil
}

func (s *store) addSamples(ctx context.Context) error {
	for n := 1; n <= samples; n++ {
		id := strconv.Itoa(n)
		items := []*Item{{Sku: "TEA-250", Count: 2, Cents: 650}, {Sku: "CUP-WHITE", Count: 1, Cents: 1200}}
		if err := s.put(ctx, &Order{Id: id, Customer: "customer-" + id, Items: items}); err != nil {
			return err
		}
	}
	return nil
}
