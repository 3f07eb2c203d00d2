// FFmpeg's functions, taken at run time from the copy that `av` uses.
//
// Linking would tie the extension to the hashed library names of one `av` release, so every call
// goes through this table: ff::av_read_frame(...).
#pragma once

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavcodec/vorbis_parser.h>
#include <libavformat/avformat.h>
#include <libavutil/display.h>
#include <libavutil/imgutils.h>
#include <libavutil/opt.h>
#include <libavutil/pixdesc.h>
#include <libswresample/swresample.h>
#include <libswscale/swscale.h>
}

#include <string>

// clang-format off
#define AVDEC_FFMPEG_FUNCTIONS(X) \
  /* libavutil */ \
  X(av_channel_layout_default) \
  X(av_channel_layout_uninit) \
  X(av_chroma_location_enum_to_pos) \
  X(av_color_primaries_name) \
  X(av_color_range_name) \
  X(av_color_space_name) \
  X(av_color_transfer_name) \
  X(av_dict_free) \
  X(av_dict_get) \
  X(av_dict_set) \
  X(av_dict_set_int) \
  X(av_frame_alloc) \
  X(av_frame_clone) \
  X(av_frame_copy_props) \
  X(av_frame_free) \
  X(av_frame_get_buffer) \
  X(av_frame_get_side_data) \
  X(av_frame_move_ref) \
  X(av_frame_ref) \
  X(av_frame_unref) \
  X(av_free) \
  X(av_get_media_type_string) \
  X(av_get_packed_sample_fmt) \
  X(av_get_pix_fmt_name) \
  X(av_get_sample_fmt_name) \
  X(av_image_get_linesize) \
  X(av_log_set_level) \
  X(av_malloc) \
  X(av_index_search_timestamp) \
  X(av_mallocz) \
  X(av_opt_set_int) \
  X(av_pix_fmt_desc_get) \
  X(av_rescale_q) \
  X(av_sample_fmt_is_planar) \
  X(av_strerror) \
  X(avutil_version) \
  /* libavcodec */ \
  X(av_get_exact_bits_per_sample) \
  X(av_new_packet) \
  X(av_packet_alloc) \
  X(av_packet_copy_props) \
  X(av_packet_free) \
  X(av_packet_free_side_data) \
  X(av_packet_get_side_data) \
  X(av_packet_new_side_data) \
  X(av_packet_move_ref) \
  X(av_packet_side_data_get) \
  X(av_packet_unref) \
  X(av_vorbis_parse_frame) \
  X(av_vorbis_parse_free) \
  X(av_vorbis_parse_init) \
  X(avcodec_alloc_context3) \
  X(avcodec_default_get_buffer2) \
  X(avcodec_descriptor_get) \
  X(avcodec_find_decoder) \
  X(avcodec_flush_buffers) \
  X(avcodec_free_context) \
  X(avcodec_get_name) \
  X(avcodec_open2) \
  X(avcodec_parameters_alloc) \
  X(avcodec_parameters_copy) \
  X(avcodec_parameters_free) \
  X(avcodec_parameters_to_context) \
  X(avcodec_receive_frame) \
  X(avcodec_send_packet) \
  X(avcodec_version) \
  /* libavformat */ \
  X(av_add_index_entry) \
  X(av_find_best_stream) \
  X(av_find_input_format) \
  X(av_read_frame) \
  X(av_seek_frame) \
  X(avformat_alloc_context) \
  X(avformat_close_input) \
  X(avformat_find_stream_info) \
  X(avformat_index_get_entries_count) \
  X(avformat_index_get_entry) \
  X(avformat_open_input) \
  X(avformat_version) \
  X(avio_alloc_context) \
  X(avio_context_free) \
  /* libswresample */ \
  X(swr_alloc_set_opts2) \
  X(swr_build_matrix2) \
  X(swr_convert) \
  X(swr_free) \
  X(swr_init) \
  X(swresample_version) \
  /* libswscale */ \
  X(sws_alloc_context) \
  X(sws_freeContext) \
  X(sws_getCoefficients) \
  X(sws_init_context) \
  X(sws_scale) \
  X(sws_setColorspaceDetails) \
  X(swscale_version)
// clang-format on

namespace avdec::ff {

#define AVDEC_DECLARE(name) extern decltype(&::name) name;
AVDEC_FFMPEG_FUNCTIONS(AVDEC_DECLARE)
#undef AVDEC_DECLARE

// Fills the table from a library that links all of FFmpeg's, such as av's extension module.
// Throws std::runtime_error if they do not fit this build.
void load(const std::string& library_path);

// FFmpeg's wording for an error code.
std::string describe(int error_code);

}  // namespace avdec::ff
