package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"github.com/subgate/subgate/internal/cli/runner"
	"github.com/subgate/subgate/internal/facts"
)

// options holds one command's flags.
type options struct {
	streams genericiooptions.IOStreams
	kube    *genericclioptions.ConfigFlags

	output, failOn, access              string
	catalogNamespace                    string
	timeout, catalogWait                time.Duration
	skipImages                          bool
	allNamespaces                       bool
	noWaivers, onlyInstalled, allImages bool
	outages, toV1                       bool
	clusterUpgrade                      *facts.ClusterUpgrade
	// findAffected has the cluster's Subscriptions judged too, if the manifests change their catalogs or OperatorGroups.
	findAffected bool

	files          []string
	recursive      bool
	kustomizations []string
	// restrictor is empty unless it was given.
	restrictor    string
	root          string
	renderTimeout time.Duration
	// These are what check may take in place of -k.
	repo, sync, bundle string
	exclude            []string
	allPackages        bool
	prune              string

	networkAllow []string

	catalogs    []string
	withCluster bool
}

const (
	textFormat, jsonFormat, junitFormat, sarifFormat = "text", "json", "junit", "sarif"

	markdownFormat, imageSetFormat          = "markdown", "imageset"
	wideFormat                              = "wide"
	restricted, unrestricted                = "LoadRestrictionsRootOnly", "LoadRestrictionsNone"
	autoAccess, directAccess, forwardAccess = "auto", "direct", "port-forward"
)

// choice is a flag that takes one of a few words.
type choice struct {
	value *string
	words []string
}

func (c choice) String() string { return *c.value }
func (c choice) Type() string   { return "string" }

func (c choice) Set(word string) error {
	at := slices.IndexFunc(c.words, func(known string) bool { return strings.EqualFold(known, word) })
	if at < 0 {
		return fmt.Errorf("use one of %s", strings.Join(c.words, ", "))
	}
	*c.value = c.words[at]
	return nil
}

// addChoice adds a flag whose default is the first word.
func addChoice(cmd *cobra.Command, value *string, name, short, usage string, words ...string) {
	*value = words[0]
	cmd.Flags().VarP(choice{value, words}, name, short, usage+": "+strings.Join(words, ", "))
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(words, cobra.ShellCompDirectiveNoFileComp)))
}

func (o *options) addCommonFlags(cmd *cobra.Command, formats ...string) {
	addChoice(cmd, &o.output, "output", "o", "output format", formats...)
	addChoice(cmd, &o.failOn, "fail-on", "", "mildest class of finding that gives exit code 1", runner.Thresholds...)
	o.addClusterFlags(cmd, "time limit for each Subscription and each catalog image")
}

func (o *options) addClusterFlags(cmd *cobra.Command, timeoutUsage string) {
	addChoice(cmd, &o.access, "catalog-access", "", "how to reach the cluster's catalogs (auto is direct in a pod)", autoAccess, directAccess, forwardAccess)
	flags := cmd.Flags()
	flags.StringVar(&o.catalogNamespace, "catalog-namespace", "", "OLM's global catalog namespace (default: discovered)")
	flags.StringSliceVar(&o.networkAllow, "network-allow", nil, "in a pod, also connect to this private `HOST|CIDR`; repeatable")
	flags.DurationVar(&o.timeout, "timeout", 5*time.Minute, timeoutUsage)
}

func (o *options) addSkipImagesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&o.skipImages, "skip-images", false, "ask no registry about bundle and operator images")
}

func (o *options) addCatalogFlag(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&o.catalogs, "catalog", nil, "take a catalog's content from an image or folder, as `NAME=IMAGE|DIR`; NAME may be NAMESPACE/NAME; repeatable")
}

func (o *options) addAllNamespacesFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVarP(&o.allNamespaces, "all-namespaces", "A", false, "take the Subscriptions and ClusterExtensions of every namespace")
}

// addRepositoryFlags is for every command that takes -f, since a file may be a PolicyGenerator.
func (o *options) addRepositoryFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.repo, "repo", "", "find what the GitOps repository in `DIR` deploys, and judge it cluster by cluster")
	cmd.Flags().StringArrayVar(&o.exclude, "exclude", nil, "with --repo, leave out the paths and targets that match this `PATTERN`; repeatable")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if len(o.exclude) > 0 && o.repo == "" {
			return errors.New("--exclude needs --repo")
		} else if o.repo != "" && (len(o.kustomizations) > 0 || o.prune != "") {
			return errors.New("--repo goes with neither --kustomize nor --prune-selector")
		}
		return nil
	}
	cmd.Flags().StringVar(&o.root, "root", "", "the top `DIR` of the repository, outside which nothing is read (default: Git's)")
	cmd.Flags().DurationVar(&o.renderTimeout, "render-timeout", 20*time.Second, "processor time for each kustomization, chart or ApplicationSet")
}

func (o *options) addManifestFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringSliceVarP(&o.files, "filename", "f", nil, "manifests to read: a `FILE`, a folder, or - for standard input; repeatable")
	flags.BoolVarP(&o.recursive, "recursive", "R", false, "read the subfolders of -f too")
	flags.StringArrayVarP(&o.kustomizations, "kustomize", "k", nil, "build the kustomization in `DIR`; repeatable, and each is judged by itself")
	addChoice(cmd, &o.restrictor, "load-restrictor", "", "whether a kustomization may load files from outside its folder; with --repo it may, unless this is given", restricted, unrestricted)
	o.restrictor = ""
	o.addRepositoryFlags(cmd)
	flags.StringVar(&o.prune, "prune-selector", "", "leave out the live objects that match this label `SELECTOR` and are not in the manifests")
	flags.BoolVar(&o.withCluster, "with-cluster", false, "with --catalog, read everything else from the cluster")
	flags.DurationVar(&o.catalogWait, "catalog-wait", 30*time.Second, "how long to wait for a catalog that is starting")
	o.addCatalogFlag(cmd)
	cobra.CheckErr(cmd.MarkFlagFilename("filename", "yaml", "yml", "json"))
	cobra.CheckErr(cmd.MarkFlagDirname("kustomize"))
}
