// Sound that is already in memory, as Whisper's input.
#include "base/error.h"
#include "mel/log_mel.h"
#include "python/bindings.h"

namespace avdec {

void bind_mel(py::module_& module) {
  using Floats = py::array_t<float, py::array::c_style>;
  const auto write = [](Floats& features, const Floats& sound, size_t padded_samples) {
    const std::span<const float> samples(sound.data(), sound.size());
    if (features.ndim() != 2 || size_t(features.shape(1)) != padded_samples / kHopSamples ||
        padded_samples < std::max<size_t>(samples.size(), kWindowSamples)) {
      throw Error(ErrorKind::kInternal, "the sound does not fit the features");
    }
    float* const output = features.mutable_data();
    const int mel_count = static_cast<int>(features.shape(0));
    const py::gil_scoped_release released;
    const MelKernels& kernels = mel_kernels_for(*usable_kernels().front());
    return write_log_mel(output, mel_count, samples, padded_samples, kernels);
  };
  module.def("write_log_mel", write, py::arg("features").noconvert(), py::arg("sound").noconvert(),
             py::arg("padded_samples"));
}

}  // namespace avdec
