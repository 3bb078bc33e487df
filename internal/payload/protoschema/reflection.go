package protoschema

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/jhump/protoreflect/v2/grpcreflect"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
)

const useFiles = "give the schema with --proto or --protoset"

// maxQuestions bounds what is asked of a server, and remembered, when data or replies name ever new types.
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
	r := &reflector{answers: map[symbol]answer{}}
	r.ctx, r.cancel = context.WithCancel(ctx)
	r.client = grpcreflect.NewClientAuto(r.ctx, largeReplies{conn},
		grpcreflect.WithAllowMissingFileDescriptors(), // servers often lack the files that only declare options
		grpcreflect.WithFallbackResolvers(builtins{}, nil))

	names, err := r.client.ListServices()
	if err != nil {
		defer r.close()
		if status.Code(err) == codes.Unimplemented {
			return nil, ErrNoReflection
		}
		return nil, cmp.Or[error](r.callFailure(err), &UnreachableError{err})
	}
	slices.Sort(names)
	r.services = slices.DeleteFunc(slices.Compact(names), func(name protoreflect.FullName) bool { return !name.IsValid() })
	s := newSchema()
	s.server = r
	return s, nil
}

// A reflector fetches files from a server. It asks for a symbol only once, whatever
// the answer, so that an unknown type in every reply does not become load.
type reflector struct {
	ctx      context.Context
	cancel   context.CancelFunc
	services []protoreflect.FullName

	mu      sync.Mutex          // held while a question is open
	client  *grpcreflect.Client // nil once closed
	answers map[symbol]answer
}

type answer struct {
	file protoreflect.FileDescriptor
	err  error
}

// fetch returns the file that declares sym, or why it cannot.
func (r *reflector) fetch(sym symbol) (protoreflect.FileDescriptor, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	a, asked := r.answers[sym]
	if asked {
		return a.file, a.err
	}
	if r.client == nil || len(r.answers) >= maxQuestions {
		return nil, protoregistry.NotFound
	}
	if sym.number == 0 {
		a.file, a.err = r.client.FileContainingSymbol(sym.name)
	} else {
		a.file, a.err = r.client.FileContainingExtension(sym.name, sym.number)
	}
	if a.err != nil {
		a.err = cmp.Or(r.callFailure(a.err), a.err)
	}
	r.answers[sym] = a
	return a.file, a.err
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

// refusal leaves out the server's own words, which may quote the credential.
func refusal(code string) error {
	return fmt.Errorf("the server refused reflection as %s (headers given with -H reach reflection too)", code)
}

func (r *reflector) close() {
	r.cancel() // first, to end a question that holds the lock
	r.mu.Lock()
	defer r.mu.Unlock()
	r.client = nil
}

// largeReplies lifts gRPC's 4 MiB limit, since one reply holds a file with all its imports.
type largeReplies struct{ grpc.ClientConnInterface }

func (c largeReplies) NewStream(ctx context.Context, desc *grpc.StreamDesc, method string, opts ...grpc.CallOption) (grpc.ClientStream, error) {
	return c.ClientConnInterface.NewStream(ctx, desc, method, append(opts, grpc.MaxCallRecvMsgSize(maxDescriptorBytes))...)
}
