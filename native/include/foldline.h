/* Foldline's native runtime: folds FASTA files and prepared jobs with a model's bundle.
 *
 * A model may be used from any thread, by one at a time. Different models are independent.
 *
 *     foldline_model* model = foldline_load("model.bundle", NULL);
 *     if (!model) {
 *       fprintf(stderr, "%s\n", foldline_last_error());
 *       return 2;
 *     }
 *     const char* inputs[] = {"proteins.fasta"};
 *     foldline_options options = foldline_default_options();
 *     options.samples = 1;
 *     int failed = foldline_fold(model, inputs, 1, "out", &options);
 *     if (failed < 0) fprintf(stderr, "%s\n", foldline_last_error());
 *     foldline_free(model);
 *
 * No function keeps a pointer that it is given, or lets an exception out.
 */
#ifndef FOLDLINE_H
#define FOLDLINE_H

#include <stddef.h>
#include <stdint.h>

#define FOLDLINE_API __attribute__((visibility("default")))

#ifdef __cplusplus
extern "C" {
#endif

/* Leaves samples, steps or recycles to the bundle. */
#define FOLDLINE_DEFAULT (-1)

typedef struct foldline_model foldline_model;

typedef enum { FOLDLINE_FORMAT_CIF, FOLDLINE_FORMAT_PDB } foldline_format;

/* Called after each job. `error` is NULL if it was folded, and `job` is "" for an error that
 * belongs to no one job. Both are valid during the call. */
typedef void (*foldline_job_callback)(const char* job, const char* error, double seconds,
                                      void* user_data);

/* Start from foldline_default_options(). */
typedef struct {
  uint64_t seed;
  int samples;
  int steps;
  int recycles;
  foldline_format format;

  /* A3M files and folders of them, each matched to chains by its query sequence. */
  const char* const* msas;
  size_t msa_count;

  /* For qualification: folders to read and to write <job>.safetensors in, or NULL. */
  const char* replay;
  const char* trace;

  /* For benchmarks: if above zero, runs each job this often and writes timings.jsonl. */
  int repeat;

  foldline_job_callback on_job; /* may be NULL */
  void* user_data;
} foldline_options;

FOLDLINE_API foldline_options foldline_default_options(void);

/* Verifies a bundle and loads it on the back end that it was built for. Returns NULL on failure.
 * `cache` is a folder for compiled GPU kernels: NULL for the user's cache folder, "" for none.
 * The bundle's file must not be changed in place while the model lives. */
FOLDLINE_API foldline_model* foldline_load(const char* bundle, const char* cache);

/* Accepts NULL. */
FOLDLINE_API void foldline_free(foldline_model* model);

/* What a user must be told about the model's weights; "" for released ones. The model owns it. */
FOLDLINE_API const char* foldline_notice(const foldline_model* model);

/* Folds every job in `inputs`: FASTA files, prepared jobs and folders of prepared jobs. Writes a
 * folder for each job and predictions.jsonl in `out`. A job that fails gets a row with its reason,
 * and the others go on. `options` may be NULL for the defaults.
 * Returns the number of failed jobs, or -1 if an argument is bad or `out` cannot be written. */
FOLDLINE_API int foldline_fold(foldline_model* model, const char* const* inputs, size_t input_count,
                               const char* out, const foldline_options* options);

/* Why this thread's last call returned NULL or -1. Valid until its next failure. */
FOLDLINE_API const char* foldline_last_error(void);

FOLDLINE_API const char* foldline_version(void);

#ifdef __cplusplus
}
#endif

#endif
