package container

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/prometheus/procfs"
)

// behindKubectl asks the cluster for the ids of the pod's containers, and looks for those on this machine.
func behindKubectl(ctx context.Context, forwarder procfs.Proc, address string) (Container, error) {
	_, localPort, _ := net.SplitHostPort(address)
	args, _ := forwarder.CmdLine()
	status, err := forwarder.NewStatus()
	// A kubeconfig can name commands to run, so another user's is never used.
	if err != nil || int(status.UIDs[0]) != os.Getuid() || len(args) == 0 {
		return Container{}, ErrNone
	}
	forward, ok := parsePortForward(args[1:], localPort)
	if !ok {
		return Container{}, ErrNone
	}
	local := podProcesses()
	client, ok := kubectlOf(forwarder, forward.options)
	if local == nil || !ok {
		return Container{}, ErrNone
	}
	pod, port := forward.destination(ctx, client)
	if port == 0 {
		return Container{}, ErrNone
	}
	var members []Container
	for _, c := range slices.Concat(pod.Status.ContainerStatuses, pod.Status.InitContainerStatuses) {
		_, id, _ := strings.Cut(c.ContainerID, "://")
		if first, found := firstProcess(local, id); found {
			members = append(members, Container{Name: pod.Metadata.Name + "/" + c.Name, PID: first.PID, Cgroup: ownCgroup(first, id)})
		}
	}
	return serving(members, port)
}

// resource has what is needed of a pod, a service, a workload such as a deployment, or a list of pods.
type resource struct {
	Kind     string
	Metadata struct{ Name string }
	Spec     struct {
		// Selector has a service's labels, or a workload's under matchLabels.
		Selector map[string]any
		Ports    []struct {
			Name       string
			Port       int
			TargetPort json.RawMessage // a number or a name
		}
		Containers []struct {
			Ports []struct {
				Name          string
				ContainerPort int
			}
		}
	}
	Status struct {
		ContainerStatuses, InitContainerStatuses []struct{ Name, ContainerID string }
	}
	Items []resource
}

// get returns an empty one if kubectl fails.
func get(ctx context.Context, kubectl Client, args ...string) (r resource) {
	output, err := kubectl.Ask(ctx, append([]string{"get", "--output=json"}, args...)...)
	if err != nil || json.Unmarshal(output, &r) != nil {
		return resource{}
	}
	return r
}

// destination returns the pod and its port. The port is 0 if they are not known, as for a service
// with several pods: only kubectl knows which it chose.
func (f portForward) destination(ctx context.Context, kubectl Client) (pod resource, port int) {
	named := get(ctx, kubectl, "--", f.resource)
	if named.Kind == "Pod" {
		return named, named.containerPort(f.port)
	}
	selector := named.selector()
	if selector == "" {
		return pod, 0
	}
	pods := get(ctx, kubectl, "pods", "--selector="+selector, "--field-selector=status.phase=Running").Items
	if len(pods) != 1 {
		return pod, 0
	}
	return pods[0], pods[0].containerPort(named.targetPort(f.port))
}

// selector leaves out a workload's expressions, so it may match too many pods, but never too few.
func (r *resource) selector() string {
	labels := r.Spec.Selector
	if r.Kind != "Service" {
		labels, _ = labels["matchLabels"].(map[string]any)
	}
	var terms []string
	for _, name := range slices.Sorted(maps.Keys(labels)) {
		value, _ := labels[name].(string)
		terms = append(terms, name+"="+value)
	}
	return strings.Join(terms, ",")
}

// targetPort gives the pod's port for a service's. A workload has none of its own.
func (r *resource) targetPort(port string) string {
	for _, p := range r.Spec.Ports {
		if number := strconv.Itoa(p.Port); port == p.Name || port == number {
			return cmp.Or(strings.Trim(string(p.TargetPort), `"`), number)
		}
	}
	return port
}

// containerPort gives the number of a pod's port, or 0.
func (r *resource) containerPort(port string) int {
	for _, c := range r.Spec.Containers {
		for _, p := range c.Ports {
			if p.Name == port {
				return p.ContainerPort
			}
		}
	}
	number, _ := strconv.Atoi(port)
	return number
}

// podProcesses are those that a kubelet runs on this machine, perhaps inside another container, as with kind.
func podProcesses() (found []procfs.Proc) {
	for _, p := range processes() {
		if groups, _ := p.Cgroups(); strings.Contains(pathFor(groups, "cpuacct"), "kubepods") {
			found = append(found, p)
		}
	}
	return found
}

// firstProcess returns the oldest in a container's cgroup.
func firstProcess(among []procfs.Proc, id string) (first procfs.Proc, found bool) {
	if !randomID().MatchString(id) {
		return first, false
	}
	var born uint64
	for _, p := range among {
		groups, _ := p.Cgroups()
		if upToContainer(pathFor(groups, "cpuacct"), id) == "" {
			continue
		}
		if stat, err := p.Stat(); err == nil && (!found || stat.Starttime < born) {
			first, born, found = p, stat.Starttime, true
		}
	}
	return first, found
}
