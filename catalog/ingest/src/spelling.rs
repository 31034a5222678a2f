//! The words of a signal's name, and the ways in which engineers dress one: units, buses, abbreviations, positions.

const UNITS: &str = "kph kmh mph mps ms us s sec min h hr degc degf deg c k rad pct percent perc kpa pa hpa bar mbar psi nm n \
    v mv a ma ah w kw wh kwh mm cm m km mi l ml lph kg g gps hz bpm rpm raw phys";
/// Buses and control units, with which a name may begin.
const ORIGINS: &str = "can canfd lin flexray fr eth bodycan ptcan bus sig signal ecu ecm ems pcm vcu bcm bms tcu tcm ipc ic \
    obc hu ivi epb eps esp gw gateway mcu acm dcm scm tpms";
/// Each word, and what it is written as.
const DICTIONARY: &str = "vehicle:veh speed:spd engine:eng temperature:temp,tmp pressure:press,pres,prs position:pos,posn \
    angle:ang steering:str,strg,steer wheel:whl brake:brk pedal:ped,pdl battery:batt,bat acceleration:accel,acc \
    torque:trq,tq,torq average:avg consumption:cons charge:chrg,chg current:curr,cur voltage:volt,vltg ignition:ign \
    motor:mot error:err destination:dest level:lvl status:stat,sts transmission:trans,gearbox coolant:clnt,cool \
    ambient:amb distance:dist count:cnt max:maximum min:minimum longitudinal:long vertical:vert throttle:thr,thrtl \
    window:win,wdw active:actv,enabled capacity:cap nominal:nom power:pwr,pow tire:tyre hood:bonnet trunk:boot \
    windshield:windscreen sunroof:moonroof travelled:traveled remaining:rem relative:rel selected:sel \
    velocity:vel barometric:baro driver:drv,drvr fluid:fld light:lamp";
/// A word of one group in the place of another is no slip of the hand.
const CONTRASTS: &str = "left right front rear upper lower inner outer inlet outlet input output min max high low open closed \
    start stop first second third row driver passenger forward backward inside outside target actual";
/// A part of a path that says which of several like things it is.
const POSITIONS: &str = "left right front rear middle center driverside passengerside row pos sensor";

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|own| own == word)
}

fn is_number(word: &str) -> bool {
    word.chars().all(char::is_numeric)
}

/// In lower case, without the `is` of a flag.
pub fn words(name: &str) -> Vec<String> {
    let (chars, mut words) = (Vec::from_iter(name.chars()), Vec::<String>::new());
    for (at, own) in chars.iter().enumerate().filter(|(_, own)| own.is_alphanumeric()) {
        let goes_on = at.checked_sub(1).map(|before| chars[before]).is_some_and(|last| {
            let opens = own.is_uppercase()
                && (last.is_lowercase() || chars.get(at + 1).is_some_and(|next| next.is_lowercase()));
            last.is_alphanumeric() && last.is_numeric() == own.is_numeric() && !opens
        });
        match words.last_mut().filter(|_| goes_on) {
            Some(word) => word.extend(own.to_lowercase()),
            None => words.push(own.to_lowercase().collect()),
        }
    }
    if words.len() > 1 {
        words.retain(|word| word != "is");
    }
    words
}

/// Each word in its usual form.
pub fn expanded(words: &[String]) -> Vec<String> {
    let usual = |word: &String| {
        let mut entries = DICTIONARY.split(' ').filter_map(|entry| entry.split_once(':'));
        entries
            .find(|(_, others)| others.split(',').any(|other| other == word))
            .map_or(word.clone(), |(own, _)| own.into())
    };
    words.iter().map(usual).collect()
}

pub fn is_contrast(word: &str) -> bool {
    is_number(word) || lists(CONTRASTS, word)
}

fn without_unit(name: &str) -> Option<&str> {
    let bracketed = name.ends_with([']', ')']).then(|| name.rfind(['[', '('])).flatten();
    // What is in brackets may also say which one it is.
    let bracketed = bracketed.filter(|at| {
        let inner = words(&name[*at..]);
        let is_unit =
            name[*at..].contains(['/', '%', '°']) || inner.is_empty() || lists(UNITS, &inner.concat());
        is_unit && !inner.iter().any(|word| lists(CONTRASTS, word))
    });
    let suffix = || {
        name.rfind(['_', ' ', '-'])
            .filter(|at| lists(UNITS, &name[at + 1..].to_lowercase().replace(['/', '°'], "")))
    };
    Some(name[..bracketed.or_else(suffix)?].trim_end()).filter(|rest| !rest.is_empty())
}

fn without_origin(name: &str) -> Option<&str> {
    let is_origin =
        |part: &str| lists(ORIGINS, part.to_lowercase().trim_end_matches(|c: char| c.is_numeric()));
    let (first, rest) = name.split_once(['.', ':', '_', '/'])?;
    // A bus may have a channel, as in FlexRay_A.
    let channel = rest.split_once(['.', ':']).filter(|(channel, _)| channel.len() == 1);
    let rest = channel.map_or(rest, |(_, rest)| rest).trim_start_matches([':', '_']);
    (is_origin(first) && !rest.is_empty()).then_some(rest)
}

/// Only in a dotted path, whose other parts then name the thing whatever its position.
fn without_positions(name: &str) -> Option<String> {
    let is_position =
        |part: &&str| lists(POSITIONS, part.to_lowercase().trim_end_matches(|c: char| c.is_numeric()));
    let kept: Vec<_> = name.split('.').filter(|part| !is_position(part)).collect();
    (kept.len() > 1 && kept.len() < name.split('.').count()).then(|| kept.join("."))
}

/// The name's words as they are, and then with more and more of its dress taken off.
pub fn readings(name: &str) -> Vec<Vec<String>> {
    let mut names = vec![name.trim().to_owned()];
    names.extend(without_unit(&names[0]).map(String::from));
    for own in names.clone() {
        names.extend(
            std::iter::successors(without_origin(&own), |rest| without_origin(rest))
                .take(3)
                .map(String::from),
        );
    }
    names.extend(names.clone().iter().filter_map(|own| without_positions(own)));
    names.iter().map(|own| words(own)).filter(|words| !words.is_empty()).collect()
}
