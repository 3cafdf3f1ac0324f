/* Usage: client BUNDLE FASTA OUT, where FASTA has one good record and one bad. */
#include <assert.h>
#include <foldline.h>
#include <string.h>

static void count_job(const char* job, const char* error, double seconds, void* counts) {
  assert(strcmp(job, error ? "bad" : "good") == 0 && seconds >= 0);
  ++((int*)counts)[error != NULL];
}

int main(int argc, char** argv) {
  assert(argc == 4);
  const char* inputs[] = {argv[2]};
  assert(!foldline_load("absent.bundle", NULL));
  assert(strstr(foldline_last_error(), "absent.bundle"));
  assert(!foldline_load(NULL, NULL));
  assert(foldline_fold(NULL, inputs, 1, argv[3], NULL) == -1);
  foldline_free(NULL);

  /* A model outlives another, and folds more than one batch. */
  foldline_model* other = foldline_load(argv[1], "");
  foldline_model* model = foldline_load(argv[1], NULL);
  assert(other && model && *foldline_notice(model));
  foldline_free(other);
  assert(foldline_fold(model, inputs, 1, argv[3], NULL) == 1);

  int counts[2] = {0, 0};
  foldline_options options = foldline_default_options();
  options.on_job = count_job;
  options.user_data = counts;
  options.samples = -2;
  assert(foldline_fold(model, inputs, 1, argv[3], &options) == -1);
  options.samples = 2;
  assert(foldline_fold(model, inputs, 1, argv[2], &options) == -1); /* a file is no folder */
  assert(foldline_fold(model, inputs, 1, argv[3], &options) == 1);
  assert(counts[0] == 1 && counts[1] == 1);
  foldline_free(model);
  return 0;
}
