mqtt:
  host: broker.example
  password: {FRIGATE_MQTT_PASSWORD}
go2rtc:
  streams:
    front:
      - ffmpeg:front#audio=opus
      - rtsp://admin:p@ss#word@front.example:554/main#backchannel=0
    front_sub: ffmpeg:http://front.example/flv?stream=sub&user=admin&password=hunter2#video=copy
    bell: homekit://bell.example
detect:
  fps: 5
objects:
  track: [person, car, package]
  filters:
    person:
      threshold: 0.8
      max_ratio: 2
cameras:
  front:
    ffmpeg:
      inputs:
        - path: rtsp://127.0.0.1:8554/front
          roles: [record]
        - path: rtsp://127.0.0.1:8554/front_sub?video
          roles: [detect]
    motion:
      mask:
        clock:
          coordinates: 0,0,0.3,0,0.3,0.1,0,0.1
        tree:
          enabled: false
          coordinates: 0.5,0,0.6,0,0.6,0.1
    review:
      alerts:
        required_zones: porch
    zones:
      porch:
        coordinates: 0.1,0.5,0.5,0.5,0.5,1.0,0.1,1
        objects: person
        loitering_time: 30
      street:
        coordinates: 0,0.2,1,0.2,1,0.4
      knot:
        coordinates: 0,0,1,1,1,0,0,1
  back:
    ffmpeg:
      inputs:
        - path: rtsp://viewer:{FRIGATE_RTSP_PASSWORD}@back.example/live
          roles: [detect, record]
    detect: {width: 640, height: 480, fps: 7}
    objects:
      track: [dog]
      filters:
        dog:
          min_area: 3072
          mask: 0,0,64,0,64,48
    motion:
      mask:
        - 320,0,640,0,640,240
    zones:
      lawn:
        coordinates:
          - 0,240
          - 640,240
          - 320,480
  bell:
    ffmpeg:
      inputs:
        - path: rtsp://localhost:8554/bell
    zones:
      step:
        coordinates: 0,0,1920,0,1920,1080
  attic:
    enabled: false
    ffmpeg:
      inputs:
        - path: rtsp://attic.example/live
