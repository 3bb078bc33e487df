package protoschema

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	reflectionpb "google.golang.org/grpc/reflection/grpc_reflection_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

const useFiles = "give the schema with --proto or --protoset"

// maxQuestions bounds what is asked of a server, and remembered, when data or responses name ever new types.
const maxQuestions = 10_000

// ErrNoReflection means that the server implements neither version of reflection.
var ErrNoReflection = errors.New("the server has reflection turned off; " + useFiles)

// An UnreachableError means that reflection failed in transport or ran out of
// time, through no fault in the user's input. It is returned as a pointer.
type UnreachableError struct {
	Err error // the context's error, or else the call's status
}

func (e *UnreachableError) Error() string {
	if errors.Is(e.Err, context.DeadlineExceeded) || status.Code(e.Err) == codes.DeadlineExceeded {
		return "the server did not answer reflection in time"
	}
	return "reflection failed: " + oneLine(status.Convert(e.Err).Message())
}

func (e *UnreachableError) Unwrap() error { return e.Err }

func isUnreachable(err error) bool {
	var unreachable *UnreachableError
	return errors.As(err, &unreachable)
}

// FromReflection lists a server's services by reflection v1, or else v1alpha, and
// fetches their files as they are needed. So conn and ctx, whose outgoing metadata
// goes with every call, must stay valid until Close.
func FromReflection(ctx context.Context, conn grpc.ClientConnInterface) (*Schema, error) {
	r := &reflector{conn: conn, method: reflectionV1, answers: map[symbol]error{}, files: fileSet{}}
	r.ctx, r.cancel = context.WithCancel(ctx)
	listing := &question{MessageRequest: &reflectionpb.ServerReflectionRequest_ListServices{ListServices: "*"}}
	response, err := r.ask(listing)
	if code := status.Code(err); code == codes.Unimplemented || code == codes.Unavailable { // as some proxies say for no route
		r.method, r.stream = reflectionV1Alpha, nil
		response, err = r.ask(listing)
	}
	if err == nil && response.GetListServicesResponse() == nil {
		err = errors.New("the server did not list its services")
	}
	if err != nil {
		defer r.cancel()
		if status.Code(err) == codes.Unimplemented {
			return nil, ErrNoReflection
		}
		return nil, cmp.Or[error](r.callFailure(err), &UnreachableError{err})
	}
	for _, service := range response.GetListServicesResponse().GetService() {
		if name := protoreflect.FullName(service.GetName()); name.IsValid() {
			r.services = append(r.services, name)
		}
	}
	slices.Sort(r.services)
	r.services = slices.Compact(r.services)
	s := Empty()
	s.server = r
	return s, nil
}

// The two versions have the same messages.
const (
	reflectionV1      = "/grpc.reflection.v1.ServerReflection/ServerReflectionInfo"
	reflectionV1Alpha = "/grpc.reflection.v1alpha.ServerReflection/ServerReflectionInfo"
)

type question = reflectionpb.ServerReflectionRequest

// A reflector fetches files from a server, unlinked, as other clients refuse a whole file for any flaw in it.
// It asks for a symbol only once, whatever the answer, so that an unknown type in every response does not become load.
type reflector struct {
	ctx      context.Context
	cancel   context.CancelFunc
	conn     grpc.ClientConnInterface
	method   string
	services []protoreflect.FullName

	stream    grpc.ClientStream // nil until there is a question
	closed    bool
	questions int
	answers   map[symbol]error
	files     fileSet // with nil for a name that was asked for in vain
}

// fetch asks for the file that declares sym, and returns those of it and its imports that are new.
func (r *reflector) fetch(sym symbol) ([]*file, error) {
	if err, asked := r.answers[sym]; asked {
		return nil, err
	}
	if r.closed || r.questions >= maxQuestions {
		return nil, protoregistry.NotFound
	}
	files, err := r.askForFiles(sym.question())
	if err == nil {
		files, err = r.withImports(files)
	}
	switch {
	case status.Code(err) == codes.NotFound:
		err = protoregistry.NotFound
	case err != nil:
		err = cmp.Or(r.callFailure(err), errors.New(oneLine(status.Convert(err).Message())))
	}
	r.answers[sym] = err
	return files, err
}

func (sym symbol) question() *question {
	if sym.number == 0 {
		return &question{MessageRequest: &reflectionpb.ServerReflectionRequest_FileContainingSymbol{FileContainingSymbol: string(sym.name)}}
	}
	extension := &reflectionpb.ExtensionRequest{ContainingType: string(sym.name), ExtensionNumber: int32(sym.number)}
	return &question{MessageRequest: &reflectionpb.ServerReflectionRequest_FileContainingExtension{FileContainingExtension: extension}}
}

// withImports adds the imports that the server has, and did not send unasked.
func (r *reflector) withImports(files []*file) ([]*file, error) {
	for i := 0; i < len(files); i++ {
		f := files[i]
		for _, name := range f.proto.GetDependency() {
			if _, asked := r.files[name]; asked || r.questions >= maxQuestions {
				continue
			}
			r.files[name] = nil
			byName := &reflectionpb.ServerReflectionRequest_FileByFilename{FileByFilename: name}
			more, err := r.askForFiles(&question{MessageRequest: byName})
			if err != nil && r.callFailure(err) != nil {
				return files, err
			}
			files = append(files, more...)
		}
		if names := f.missingImports(); len(names) > 0 {
			f.missing = fmt.Errorf("%s imports %s, which the server lacks", f.label, quoteAll(names))
		}
	}
	return files, nil
}

// askForFiles returns the files of the answer that are new.
func (r *reflector) askForFiles(q *question) (files []*file, _ error) {
	response, err := r.ask(q)
	if err != nil {
		return nil, err
	}
	for _, encoded := range response.GetFileDescriptorResponse().GetFileDescriptorProto() {
		described := new(fileProto)
		if err := proto.Unmarshal(encoded, described); err != nil {
			return files, fmt.Errorf("the server sent a file that is not a descriptor: %w", err)
		}
		if name := described.GetName(); r.files[name] == nil {
			described.SourceCodeInfo = nil
			r.files[name] = &file{proto: described, label: quote(name), set: r.files}
			files = append(files, r.files[name])
		}
	}
	return files, nil
}

// ask returns an answer of the kind "error" as a status.
func (r *reflector) ask(q *question) (*reflectionpb.ServerReflectionResponse, error) {
	r.questions++
	reused := r.stream != nil
	response, err := r.exchange(q)
	if err != nil && reused { // a server may end the stream after any answer
		response, err = r.exchange(q)
	}
	if refusal := response.GetErrorResponse(); refusal != nil {
		return nil, status.Error(cmp.Or(codes.Code(refusal.GetErrorCode()), codes.Unknown), refusal.GetErrorMessage())
	}
	return response, err
}

func (r *reflector) exchange(q *question) (_ *reflectionpb.ServerReflectionResponse, err error) {
	stream := r.stream
	r.stream = nil
	if stream == nil {
		// One response holds a file with all its imports, and may pass gRPC's limit of 4 MiB.
		both := &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}
		if stream, err = r.conn.NewStream(r.ctx, both, r.method, grpc.MaxCallRecvMsgSize(maxDescriptorBytes)); err != nil {
			return nil, err
		}
	}
	if err := stream.SendMsg(q); err != nil && !errors.Is(err, io.EOF) { // which leaves the cause to RecvMsg
		return nil, err
	}
	response := new(reflectionpb.ServerReflectionResponse)
	if err := stream.RecvMsg(response); err != nil {
		return nil, err
	}
	r.stream = stream
	return response, nil
}

// callFailure explains an error that is about the call and not about what was asked, and returns nil for any other.
func (r *reflector) callFailure(err error) error {
	if r.ctx.Err() != nil {
		return &UnreachableError{r.ctx.Err()}
	}
	switch status.Code(err) {
	case codes.Unauthenticated:
		return refusal("UNAUTHENTICATED")
	case codes.PermissionDenied:
		return refusal("PERMISSION_DENIED")
	case codes.Unavailable, codes.DeadlineExceeded, codes.Canceled:
		return &UnreachableError{err}
	}
	return nil
}

// ErrRefused is for a server that wants credentials for reflection.
var ErrRefused = errors.New("the server refused reflection")

// refusal leaves out the server's own words, which may quote the credential.
func refusal(code string) error {
	return fmt.Errorf("%w as %s", ErrRefused, code)
}
