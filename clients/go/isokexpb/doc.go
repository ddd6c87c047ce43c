// Package isokexpb holds the messages of isokexd's socket API, generated from proto/isokex.proto.
//
// Unlike an isokex.Key, these messages show their secrets when they are printed.
package isokexpb

//go:generate protoc --proto_path=../../../proto --go_out=. --go_opt=paths=source_relative isokex.proto
