// Stands in for go.mod where there is no network: go test -modfile=debian.mod ./...
module isokex.invalid/isokex

go 1.19

require google.golang.org/protobuf v1.28.1

replace google.golang.org/protobuf => /usr/share/gocode/src/google.golang.org/protobuf
