package main

func Example() {
	main()
	// Output:
	// web.yaml says replicas: 3, and an autoscaler has scaled to 5. Now release a new image.
	//
	// 1. kubectl apply gives 0 warnings, and patches the spec with
	// {"replicas":3,"template":{"spec":{"$setElementOrder/containers":[{"name":"web"}],"containers":[{"image":"web:2","name":"web"}]}}}
	// Deployment default/web
	//   reverted .spec.replicas: 5 -> 3 (web.yaml:5)
	//     why: kube-controller-manager changed it since the last apply, and the manifest still has the old value
	//     last applied 3, live 5, manifest 3
	//     fix: first delete it from last-applied, then delete it from the manifest (tried: it stays 5)
	//       kubectl apply view-last-applied deployments.v1.apps/web --namespace=default -o json | kubectl patch --local -f - -o json --type=json --patch '[{"op":"remove","path":"/spec/replicas"}]' | kubectl apply set-last-applied --namespace=default -f -
	//     fix: write the live value into the manifest, which holds until it next changes (tried: it stays 5)
	//   declared .spec.template.spec.containers[name="web"].image: "web:1" -> "web:2"
	//
	// 2. kubectl apply --server-side refuses
	// Deployment default/web
	//   conflict .spec.replicas: live 5, manifest 3 (web.yaml:5)
	//     why: it is owned by kube-controller-manager with another value
	//     fix: delete it from the manifest (tried: it stays 5)
	//     fix: write the live value into the manifest (tried: it stays 5)
	//     fix: take it over with --force-conflicts (tried: it becomes 3)
	//
	// 3. The autoscaler owns the field, so hand it over: server-side again, without replicas
	// Deployment default/web is configured, with 5 replicas, owned by kube-controller-manager
}
