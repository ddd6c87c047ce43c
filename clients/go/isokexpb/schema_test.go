package isokexpb

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protodesc"
	"google.golang.org/protobuf/types/descriptorpb"
)

// Descriptors have no comments, so rewording the schema does not fail this test.
func TestGeneratedCodeMatchesTheSchema(t *testing.T) {
	path := filepath.Join(t.TempDir(), "descriptors")
	protoc := exec.Command("protoc", "--proto_path=../../../proto", "--descriptor_set_out="+path, "isokex.proto")
	if output, err := protoc.CombinedOutput(); err != nil {
		t.Fatalf("protoc: %v\n%s", err, output)
	}
	encoded, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	var schema descriptorpb.FileDescriptorSet
	if err := proto.Unmarshal(encoded, &schema); err != nil {
		t.Fatal(err)
	}
	if !proto.Equal(schema.File[0], protodesc.ToFileDescriptorProto(File_isokex_proto)) {
		t.Fatal("isokex.pb.go is out of date; in clients/go, run: go generate -modfile=debian.mod ./...")
	}
}
