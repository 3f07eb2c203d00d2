// Shares a request's runs and its threads out. A pure function of the index.
#pragma once

#include "video/plan.h"

namespace avdec {

struct CostedRun {
  Run run;
  double cost;  // an estimate, in no particular unit
};

// Runs that are decoded at the same time.
struct Stage {
  std::vector<CostedRun> runs;  // in the order in which workers take them
  int workers = 1;
  int codec_threads = 1;  // for each worker
};

// The workers' loads once each of the runs in turn has gone to the one with the least.
std::vector<double> share_out(std::span<const CostedRun> runs, std::vector<double> loads);

// Parallel runs scale almost perfectly and codec threads do not, so these get only what would leave
// workers idle. `runs` are as plan_runs() gives them; the last is in the last stage.
std::vector<Stage> schedule(const VideoIndex& index, std::span<const Run> runs, int threads,
                            bool has_codec_threads);

}  // namespace avdec
