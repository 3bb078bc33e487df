// Package stacks holds the source of the stacks that are not written in Go, a folder for each build.
// The folder ladder is a Go program, which the module's root embeds.
package stacks

import "embed"

// Source names its files, so that no check script and nothing that a tool left behind is in the binary.
//
//go:embed dotnet/*/*.cs dotnet/*/Stack.csproj dotnet/shared/Stack.props dotnet/kestrel/nuget.config dotnet/grpc/generated/*.cs
//go:embed node/*.js node/package.json node/package-lock.json
//go:embed java-grpc/pom.xml java-grpc/src
//go:embed python/*.py python/requirements.txt
//go:embed rust/Cargo.toml rust/Cargo.lock rust/build.rs rust/src
//go:embed java-http/pom.xml java-http/src
var Source embed.FS
