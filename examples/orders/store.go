package main

import (
	"context"
	"crypto/rand"
	"errors"
	"strconv"

	"github.com/redis/go-redis/v9"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// samples is how many orders exist at the start. Their ids, from 1, are in ids.csv.
const samples = 100

// store is the service. Each call is one Redis command.
type store struct {
	UnimplementedOrdersServer
	redis *redis.Client
}

func (s *store) Get(ctx context.Context, request *GetRequest) (*Order, error) {
	data, err := s.redis.Get(ctx, "order:"+request.GetId()).Bytes()
	if errors.Is(err, redis.Nil) {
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
	if err := s.redis.Set(ctx, "order:"+order.GetId(), data, 0).Err(); err != nil {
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
