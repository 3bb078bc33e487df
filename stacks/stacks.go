// Package stacks holds the source of the stacks that are not written in Go, a folder for each build.
package stacks

import "embed"

// Source names its files, so that no check script and nothing that a tool left behind is in the binary.
//
//go:embed dotnet/*.cs dotnet/Stack.csproj dotnet/nuget.config
//go:embed python/*.py python/requirements.txt
var Source embed.FS
