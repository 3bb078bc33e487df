namespace * shop

include "common.thrift"

enum Wine { RED = 2 }

union Choice { 1: i32 number, 2: string word }

struct Item {
  1: required string name
  2: optional Item child
  3: common.Item other
  4: common.Color color
  5: map<i32, list<common.Id>> lists
  6: map<common.Item, bool> marks
  7: set<i8> small
  8: binary blob
  9: double ratio
  20: Choice choice
  21: i16 brief
  22: bool flag
}

struct Presets {
  1: required i64 big = 9007199254740993
  2: bool on = true
  3: binary blob = "ab"
  4: common.Color color = common.Color.GREEN
  5: map<bool, string> names = {true: "yes"}
  6: common.Item item = {"id": 4}
  7: optional i32 spare = 1
}

service Shop extends common.Base {
  Item put(1: Item item) throws (1: common.NotFound missing)
  void preset(1: Presets presets)
  oneway void fire()
}
