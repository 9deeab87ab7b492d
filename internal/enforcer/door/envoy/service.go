package envoy

import (
	"context"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/headgate-dev/headgate/internal/enforcer"
	"github.com/headgate-dev/headgate/internal/enforcer/budget"
	"github.com/headgate-dev/headgate/internal/enforcer/door/token"
	"github.com/headgate-dev/headgate/internal/enforcer/report"
	"github.com/headgate-dev/headgate/internal/enforcer/rules"
	"github.com/headgate-dev/headgate/internal/wire"
)

// What the two doors can do. Envoy gives a rate limit service only milliseconds.
var (
	authzAbilities = rules.Door{Name: "ext_authz", Integration: wire.IntegrationCheck, Answers: true}
	rlsAbilities   = rules.Door{Name: "rls", Integration: wire.IntegrationCheck, Waiter: rules.NobodyWaits}
)

// service answers one of the protocols.
type service struct {
	engine  *enforcer.Decider
	guard   *token.Guard
	account *budget.Account
}

// Authenticate returns what a call's token is good for, or the error for a call without one, which it counts.
func Authenticate(ctx context.Context, guard *token.Guard, engine *enforcer.Decider) (token.Scope, error) {
	if guard == nil {
		return "", nil
	}
	for _, authorization := range metadata.ValueFromIncomingContext(ctx, "authorization") {
		if scope, admitted := guard.Admit(token.Bearer(authorization)); admitted {
			return scope, nil
		}
	}
	engine.NoteRejection(report.RejectedToken)
	return "", status.Error(codes.Unauthenticated, "the metadata authorization must be Bearer and the check token"+guard.Alternative())
}

// Authorize does the same for a target that the token is not good for. A call may name none.
func Authorize(scope token.Scope, target string, engine *enforcer.Decider) error {
	if target == "" || scope.Allows(target) {
		return nil
	}
	engine.NoteRejection(report.RejectedToken)
	return status.Error(codes.PermissionDenied, scope.Refusal())
}

// receive reads the message of a caller that has a token.
func (s service) receive(stream grpc.ServerStream, message any) (token.Scope, error) {
	scope, err := Authenticate(stream.Context(), s.guard, s.engine)
	if err != nil {
		return "", err
	}
	err = stream.RecvMsg(message)
	if code := status.Code(err); code == codes.ResourceExhausted || code == codes.Internal { // too large, or unreadable
		s.engine.NoteRejection(report.RejectedMalformed)
	}
	return scope, err
}
