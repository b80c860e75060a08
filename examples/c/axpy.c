// Compiles axpy.mlir, runs it on the simulator and as native code, and checks both results.
// From the top of the checkout: make build && build/example-axpy examples/c/axpy.mlir
#include <openasc/openasc.h>

#include <stdio.h>
#include <stdlib.h>

enum { SIZE = 10007, BLOCKS = 4, MOST_TEXT = 1 << 14 };

static bool read_text(const char *path, char *text, size_t capacity) {
  FILE *file = fopen(path, "r");
  if (!file) return false;
  text[fread(text, 1, capacity - 1, file)] = '\0';
  bool is_whole = feof(file);
  return fclose(file) == 0 && is_whole;
}

static bool launch_and_check(AscKernel *kernel, const char *name, AscDiagnostics *diagnostics) {
  float x[SIZE], y[SIZE], out[SIZE] = {0}, a = 2.5f;
  int64_t size = SIZE;
  for (int i = 0; i < SIZE; i++) {
    x[i] = (float)i;
    y[i] = (float)(SIZE - i);
  }
  AscArgument arguments[] = {
      {x, sizeof(x)}, {y, sizeof(y)}, {out, sizeof(out)}, {&a, sizeof(a)}, {&size, sizeof(size)}};
  AscLaunch launch = {.size = sizeof(launch),
                      .blocks = BLOCKS,
                      .arguments = arguments,
                      .argument_count = sizeof(arguments) / sizeof(*arguments)};
  if (asc_kernel_launch(kernel, &launch, diagnostics) != ASC_OK) return false;

  int right = 0;
  for (int i = 0; i < SIZE; i++) right += out[i] == a * x[i] + y[i];
  printf("%s: %d of %d elements are right; %zu bytes of the Unified Buffer\n", name, right, SIZE,
         asc_kernel_memory(kernel, "UB"));
  return right == SIZE;
}

static bool run(AscRuntime *runtime, const char *mlir, AscBackend backend, AscDiagnostics *diagnostics) {
  AscCompileOptions options = {.size = sizeof(options), .backend = backend, .platform = "Ascend910B1"};
  AscKernel *kernel;
  if (asc_kernel_compile(runtime, mlir, &options, diagnostics, &kernel) != ASC_OK) return false;
  bool ok = launch_and_check(kernel, backend == ASC_BACKEND_CPU ? "CPU" : "Model", diagnostics);
  asc_kernel_destroy(kernel);
  return ok;
}

int main(int count, char **words) {
  char mlir[MOST_TEXT];
  if (count != 2 || !read_text(words[1], mlir, sizeof(mlir))) {
    (void)fprintf(stderr, "usage: %s path/to/axpy.mlir\n", words[0]);
    return EXIT_FAILURE;
  }
  AscRuntime *runtime = asc_runtime_create();
  AscDiagnostics *diagnostics = asc_diagnostics_create();
  bool ok = runtime && diagnostics && run(runtime, mlir, ASC_BACKEND_MODEL, diagnostics) &&
            run(runtime, mlir, ASC_BACKEND_CPU, diagnostics);
  // A call that succeeds may still leave warnings.
  for (size_t i = 0; i < asc_diagnostics_count(diagnostics); i++)
    (void)fprintf(stderr, "%s\n", asc_diagnostics_text(diagnostics, i));
  asc_diagnostics_destroy(diagnostics);
  asc_runtime_destroy(runtime);
  return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
