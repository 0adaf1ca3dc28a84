// Pump power for a water main of three sections with Colebrook friction, with uom quantities.
use uom::si::f64::{Acceleration, Length, MassDensity, Power, Pressure, Time, VolumeRate};
use uom::si::{acceleration::meter_per_second_squared, length::meter};
use uom::si::{length::millimeter, mass_density::kilogram_per_cubic_meter, power::kilowatt, pressure::{bar, pascal}};
use uom::si::{ratio::ratio, time::millisecond, volume_rate::liter_per_second};

struct Section {
    length: Length,
    bore: Length,
    roughness: Length,
}

fn friction_factor(reynolds: f64, relative_roughness: f64) -> f64 {
    if reynolds < 2300.0 {
        return 64.0 / reynolds;
    }
    (0..30).fold(7.0_f64, |s, _| -2.0 * (relative_roughness / 3.7 + 2.51 * s / reynolds).log10()).powi(-2)
}

pub fn f(x: &[f64]) -> f64 {
    let sections = x[..9].chunks(3).map(|c| Section {
        length: Length::new::<meter>(400.0 * c[0]),
        bore: Length::new::<millimeter>(100.0 + 60.0 * c[1]),
        roughness: Length::new::<millimeter>(0.2 * c[2]),
    });
    let flow = VolumeRate::new::<liter_per_second>(30.0 * x[9]);
    let viscosity = Pressure::new::<pascal>(x[10]) * Time::new::<millisecond>(1.0);
    let density = MassDensity::new::<kilogram_per_cubic_meter>(998.0);
    let gravity = Acceleration::new::<meter_per_second_squared>(9.81);

    let mut head: Pressure = Pressure::new::<bar>(1.5) + density * gravity * Length::new::<meter>(15.0 * x[11]);
    for s in sections {
        let speed = flow / (s.bore * s.bore * std::f64::consts::FRAC_PI_4);
        let reynolds = (density * speed * s.bore / viscosity).get::<ratio>();
        let friction = friction_factor(reynolds, (s.roughness / s.bore).get::<ratio>());
        head += density * speed * speed * (s.length / s.bore) * (0.5 * friction);
    }
    let shaft: Power = head * flow / 0.72;
    shaft.get::<kilowatt>()
}
