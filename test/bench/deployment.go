package main

import (
	"errors"
	"fmt"

	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/subgate/subgate/test/testbed"
)

// gateOptions are those of a gate with the Deployment's environment. It fails closed, so that no figure is of a gate that did not answer.
func gateOptions() (testbed.GateOptions, error) {
	env, err := deploymentEnv()
	return testbed.GateOptions{FailClosed: true, Env: env, Args: []string{"--pprof-addr=" + *pprofAddr}}, err
}

// deploymentEnv returns the variables of the default install that have a fixed value or that of the memory limit.
func deploymentEnv() (env []string, err error) {
	objects, err := testbed.Render("config/webhook")
	if err != nil {
		return nil, err
	}
	for _, object := range objects {
		if object.GetKind() != "Deployment" {
			continue
		}
		var deployment appsv1.Deployment
		if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &deployment); err != nil {
			return nil, err
		}
		container := deployment.Spec.Template.Spec.Containers[0]
		for _, variable := range container.Env {
			switch from := variable.ValueFrom; {
			case from == nil:
				env = append(env, variable.Name+"="+variable.Value)
			case from.ResourceFieldRef != nil && from.ResourceFieldRef.Resource == "limits.memory":
				env = append(env, fmt.Sprint(variable.Name, "=", container.Resources.Limits.Memory().Value()))
			}
		}
		return env, nil
	}
	return nil, errors.New("config/webhook has no Deployment")
}
