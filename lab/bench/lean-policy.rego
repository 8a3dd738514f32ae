# The least that OPA can do for the same effect: the three edits, with no record and no look at volumes.
package system

main := {
	"apiVersion": "admission.k8s.io/v1",
	"kind": "AdmissionReview",
	"response": response,
}

response := {
	"uid": input.request.uid,
	"allowed": true,
	"patchType": "JSONPatch",
	"patch": base64.encode(json.marshal(array.concat(array.concat(sleeps, grace), tolerations))),
} if {
	input.request.object.metadata.annotations["steadypod.dev/enabled"] == "true"
} else := {"uid": input.request.uid, "allowed": true}

sleeps := [{
	"op": "add",
	"path": sprintf("/spec/containers/%d/lifecycle", [i]),
	"value": {"preStop": {"sleep": {"seconds": 10}}},
} |
	some i, container in input.request.object.spec.containers
	not container.lifecycle
]

grace := [{
	"op": "add",
	"path": "/spec/terminationGracePeriodSeconds",
	"value": input.request.object.spec.terminationGracePeriodSeconds + 10,
}]

tolerations := [{"op": "add", "path": sprintf("/spec/tolerations/%d/tolerationSeconds", [i]), "value": 30} |
	some i, toleration in input.request.object.spec.tolerations
	toleration.tolerationSeconds == 300
]
