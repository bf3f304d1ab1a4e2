blueprint:
  name: Percept incident on a phone
  description: Sends each incident of the chosen cameras to the Companion app, with its own picture.
  domain: automation
  homeassistant:
    min_version: 2024.12.0
  input:
    cameras:
      name: Cameras
      description: The Incident entity of each camera.
      selector:
        entity:
          multiple: true
          filter: {integration: mqtt, domain: event}
    phone:
      name: Phone
      description: Its notify action, such as notify.mobile_app_pixel.
      selector:
        text:
    goals:
      name: Goals
      description: The names of the goals to be told of. Leave it empty for all.
      default: []
      selector:
        text: {multiple: true}
    with_held:
      name: Held incidents too
      description: Also send those that Percept held back for a rate, for quiet hours, or while disarmed.
      default: false
      selector:
        boolean:
    media_folder:
      name: Media folder
      description: Home Assistant's local media folder. Up to 256 pictures are kept in its folder "percept".
      default: /media
      selector:
        text:

mode: parallel
max: 100

triggers:
  # An entity that becomes available again shows its last incident, which is not a new one.
  - trigger: state
    entity_id: !input cameras
    not_from: unavailable
    not_to: [unavailable, unknown]

variables:
  phone: !input phone
  goals: !input goals
  with_held: !input with_held
  media_folder: !input media_folder

conditions:
  - "{{ trigger.from_state is not none and trigger.to_state is not none }}"
  - "{{ not goals or trigger.to_state.attributes.event_type in goals }}"
  - "{{ with_held or not trigger.to_state.attributes.get('held') }}"

actions:
  - variables:
      incident: "{{ trigger.to_state.attributes.id }}"
      image: "{{ device_entities(device_id(trigger.entity_id)) | select('match', 'image[.]') | first | default('') }}"
      file: "percept/{{ trigger.to_state.attributes.id[-2:] }}.jpg"
  # A picture that is newer than the event belongs to the next incident.
  - variables:
      has_picture: >-
        {{ trigger.to_state.attributes.get('picture') == true and image != '' and has_value(image)
           and states[image].last_changed <= trigger.to_state.last_changed }}
  # The image entity shows only the latest picture, and the phone may fetch this one much later.
  - if: "{{ has_picture }}"
    then:
      - action: image.snapshot
        continue_on_error: true
        target:
          entity_id: "{{ image }}"
        data:
          filename: "{{ media_folder }}/{{ file }}"
  - action: "{{ phone }}"
    data: >-
      {% set event = trigger.to_state.attributes %}
      {% set camera = device_id(trigger.entity_id) %}
      {% set picture = {'image': '/media/local/' ~ file ~ '?' ~ incident} if has_picture else {} %}
      {% set link = {'url': event.url, 'clickAction': event.url} if event.get('url') else {} %}
      {% set when = {'when': as_timestamp(event.at) | int, 'ttl': 0, 'priority': 'high'} %}
      {{ {'title': '' ~ (device_attr(camera, 'name_by_user') or device_attr(camera, 'name')),
          'message': '' ~ event.get('headline', event.event_type),
          'data': dict(when, tag=incident, group='percept', **dict(picture, **link))} }}
