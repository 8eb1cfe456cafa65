package admission

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path"
	"slices"
	"time"

	admissionv1 "k8s.io/api/admission/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/uuid"
	kjson "sigs.k8s.io/json"

	"github.com/kubeapply/kubeapply/cluster/internal/expressions"
	"github.com/kubeapply/kubeapply/internal/inside"
	"github.com/kubeapply/kubeapply/internal/object"
	"github.com/kubeapply/kubeapply/internal/patch"
)

// Tests of webhooks match on the server's phrases, so the errors in this file keep them.

// badPatchIsFailureSince is the first minor release whose failurePolicy covers a patch that is no JSON patch.
const badPatchIsFailureSince = 34

// review is one call of a webhook.
type review struct {
	webhookCall
	// apiVersion is that of the AdmissionReview, and empty if the webhook knows none of the server's.
	apiVersion string
	uid        types.UID
	request    object.Map

	// refusal keeps the webhook from being called.
	refusal error
	// After send, either the response or the failure is set. A failure is for the failurePolicy to judge.
	response *admissionv1.AdmissionResponse
	failure  error
}

func (v *review) mutates() bool { return v.configuration.Kind == mutatingWebhooks }

func (r *Request) newReview(call webhookCall) *review {
	input := r.inputAt(call.version, nil)
	v := &review{webhookCall: call, uid: uuid.NewUUID(), request: input.Request}
	v.request["uid"], v.request["userInfo"], v.request["object"], v.request["oldObject"] = v.uid, expressions.UserInfo(), input.Object, input.Old
	if v.request["name"] == "" {
		delete(v.request, "name")
	}
	versions := call.spec.Strings("admissionReviewVersions")
	if i := slices.IndexFunc(versions, func(version string) bool { return version == "v1" || version == "v1beta1" }); i >= 0 {
		v.apiVersion = admissionv1.GroupName + "/" + versions[i]
	}
	if effects := call.spec.String("sideEffects"); r.DryRun && effects != "None" && effects != "NoneOnDryRun" {
		v.refusal = apierrors.NewBadRequest(fmt.Sprintf("admission webhook %q does not support dry run", call.name()))
	}
	return v
}

// send reads nothing but the review, so that several can run at once.
func (v *review) send(ctx context.Context, dialer inside.WebhookDialer) {
	if v.refusal != nil {
		return
	}
	answer, err := v.post(ctx, dialer)
	if err != nil {
		v.failure = fmt.Errorf("failed to call webhook: %w", err)
	} else if err := v.check(answer); err != nil {
		v.failure = fmt.Errorf("received invalid webhook response: %w", err)
	} else {
		v.response = answer.Response
	}
}

func (v *review) post(ctx context.Context, dialer inside.WebhookDialer) (answer admissionv1.AdmissionReview, err error) {
	if v.apiVersion == "" {
		return answer, errors.New("its admissionReviewVersions have neither v1 nor v1beta1")
	}
	authorities, err := base64.StdEncoding.DecodeString(v.spec.String("clientConfig", "caBundle"))
	if err != nil {
		return answer, fmt.Errorf("caBundle: %w", err)
	}
	body, err := json.Marshal(object.Map{"apiVersion": v.apiVersion, "kind": "AdmissionReview", "request": v.request})
	if err != nil {
		return answer, err
	}
	address, err := url.Parse(v.url())
	if err != nil {
		return answer, err
	}
	// The server cleans the path, and envtest relies on that: its paths start with two slashes.
	seconds := v.spec.Int("timeoutSeconds")
	address.Path, address.RawPath, address.RawQuery = path.Join("/", address.Path), "", fmt.Sprintf("timeout=%ds", seconds)
	ctx, cancel := context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	if body, err = dialer.Post(ctx, address.String(), authorities, body); err != nil {
		return answer, err
	}
	if err := kjson.UnmarshalCaseSensitivePreserveInts(body, &answer); err != nil { // v1beta1 has the same fields
		return answer, fmt.Errorf("the answer is no AdmissionReview: %w", err)
	}
	return answer, nil
}

func (v *review) check(answer admissionv1.AdmissionReview) error {
	switch response := answer.Response; {
	case response == nil:
		return errors.New("webhook response was absent")
	case v.apiVersion != admissionv1.SchemeGroupVersion.String(): // v1beta1 asks for no more
		return nil
	case response.UID != v.uid:
		return fmt.Errorf("expected response.uid=%q, got %q", v.uid, response.UID)
	case answer.APIVersion != v.apiVersion || answer.Kind != "AdmissionReview":
		return fmt.Errorf("expected webhook response of %s, Kind=AdmissionReview, got %s", v.apiVersion, answer.GroupVersionKind())
	case !v.mutates() && (len(response.Patch) > 0 || response.PatchType != nil):
		return errors.New("validating webhook may not return response.patch or its patchType")
	case (len(response.Patch) > 0) != (response.PatchType != nil):
		return errors.New("it must have both of response.patch and response.patchType, or neither")
	case response.PatchType != nil && *response.PatchType == "":
		return errors.New("response.patchType is empty")
	default:
		return nil
	}
}

// conclude acts on a review that has been sent. It may replace r.Object.
func (r *Request) conclude(v *review) error {
	r.CalledOut()
	switch {
	case v.refusal != nil:
		return v.refusal
	case r.Context.Err() != nil: // which a failurePolicy must not ignore
		return r.Context.Err()
	case v.failure != nil:
		return r.judgeFailure(v, v.failure)
	}
	for _, text := range v.response.Warnings {
		if text != "" {
			r.Warn(text)
		}
	}
	switch {
	case !v.response.Allowed:
		return denial(v.name(), *cmp.Or(v.response.Result, &metav1.Status{}))
	case v.mutates() && len(v.response.Patch) > 0:
		return r.applyPatch(v)
	default:
		return nil
	}
}

// judgeFailure warns where the server would only log: a test should not pass for want of its webhook.
func (r *Request) judgeFailure(v *review, failure error) error {
	err := fmt.Errorf("failed calling webhook %q: %w", v.name(), failure)
	if !v.ignoresFailures() {
		return apierrors.NewInternalError(err)
	}
	r.Warn(fmt.Sprintf("%s goes on without a webhook whose failurePolicy is Ignore: %v", r.ID, err))
	return nil
}

func denial(webhook string, status metav1.Status) error {
	why := " without explanation"
	if said := cmp.Or(status.Message, string(status.Reason)); said != "" {
		why = ": " + said
	}
	status.Status, status.Code = metav1.StatusFailure, max(status.Code, http.StatusBadRequest)
	status.Message = fmt.Sprintf("admission webhook %q denied the request%s", webhook, why)
	return &apierrors.StatusError{ErrStatus: status}
}

func (r *Request) applyPatch(v *review) error {
	var operations []map[string]json.RawMessage
	switch err, patchType := json.Unmarshal(v.response.Patch, &operations), v.response.PatchType; {
	case err != nil && r.Kind.Minor < badPatchIsFailureSince:
		return apierrors.NewInternalError(err)
	case err != nil:
		return r.judgeFailure(v, fmt.Errorf("received undecodable patch in webhook response: %w", err))
	case len(operations) == 0:
		return nil
	case r.Object == nil:
		return apierrors.NewInternalError(fmt.Errorf("admission webhook %q attempted to modify the object, and a delete has none", v.name()))
	case v.apiVersion == admissionv1.SchemeGroupVersion.String() && *patchType != admissionv1.PatchTypeJSONPatch:
		return r.judgeFailure(v, fmt.Errorf("unsupported patch type %q", *patchType))
	}
	sent := v.request.Map("object")
	patched, err := patch.Apply(r.Kind, sent, types.JSONPatchType, v.response.Patch)
	if err == nil && sent["apiVersion"] != r.Object["apiVersion"] {
		patched, err = r.Convert(patched, r.Kind.GVK.GroupVersion())
	}
	if err == nil {
		patched, err = r.Decode(r.Object, patched)
	}
	if err != nil {
		return apierrors.NewInternalError(fmt.Errorf("the patch from admission webhook %q: %w", v.name(), err))
	}
	r.Object = patched
	return nil
}
