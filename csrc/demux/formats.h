// Which containers are opened, and what gives each away.
#pragma once

#include <string>

#include "ffmpeg/api.h"
#include "io/input.h"

namespace avdec {

// FFmpeg's demuxers for formats that keep all their media inside the file. Playlists, concat lists,
// image sequences and session descriptions open other files or sockets, and are left out.
inline constexpr const char* kAllowedFormats =
    "mov,matroska,avi,mpegts,mpeg,flv,live_flv,asf,ogg,nut,mxf,rm,dv,wtv,ivf,swf,gif,apng,"
    "yuv4mpegpipe,h261,h263,h264,hevc,vvc,av1,obu,m4v,mpegvideo,vc1,vc1test,dirac,dnxhd,mjpeg,"
    "mpjpeg,jpeg_pipe,jpeg_mpf,png_pipe,webp_pipe,webp_anim,bmp_pipe,"
    "wav,w64,aiff,au,caf,flac,mp3,aac,loas,ac3,eac3,dts,dtshd,truehd,mlp,amr,ape,wv,tta,tak,"
    "mpc,mpc8,shn,voc,nistsphere,ircam,sox,xwma,dsf,spdif,"
    // Security cameras, recorders and broadcast.
    "dhav,hxvs,ifv,nc,luodat,sdr2,mxg,gxf,lxf,nsv,nuv,pva,ty,ivr,mtv,kux,smjpeg,cine,ser,"
    "cavsvideo,apv,flic,bink,smk,roq,"
    // Telephones, dictation and less common sound files.
    "gsm,g722,g723_1,g728,g729,sln,ilbc,qcp,dss,act,codec2,sbc,aptx,aptx_hd,lc3,dfpwm,"
    "oma,mmf,adx,qoa,iff,wsd,vqf,pvf,avr,nsp,osq";

// Null where FFmpeg's probes have to decide.
const AVInputFormat* format_from_signature(Input& input);

// The first bytes, in which to look for what FFmpeg has not recognised.
std::string header_text(Input& input);

// The file name that those probes see. It has a suffix only for the formats that have no header, so
// that content decides wherever it can.
std::string name_for_probing(const Input& input);

}  // namespace avdec
