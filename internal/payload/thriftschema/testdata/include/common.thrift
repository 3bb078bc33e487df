namespace * common

typedef i64 Id

enum Color { RED = 1, GREEN = 5 }

struct Item { 1: Id id }

exception NotFound { 1: string why }

service Base { void ping() }
