# ruff: noqa: E501
"""Each provider's layout, with made-up values. The expected figures follow from the cells."""

import shlex

import pandas as pd
import pytest

from airswarm import InputError
from airswarm.environment.readers import read_options, read_readings

# µg/m³ per ppb at 25 °C, as published.
NO2, O3, SO2, CO = 1.88, 1.962, 2.619, 1.145


def hours(template, separator=",", steps=range(24)):
    return separator.join(template.format(step) for step in steps)


LAYOUTS = {
    "OpenAQ archive": (
        """
        "location_id","sensors_id","location","datetime","lat","lon","parameter","units","value"
        2178,3920,"Del Norte-2178","2022-05-03T01:00:00-06:00","35.1353","-106.5847","pm25","µg/m³","7.5"
        2178,3917,"Del Norte-2178","2022-05-03T01:00:00-06:00","35.1353","-106.5847","o3","ppm","0.05"
        2178,3918,"Del Norte-2178","2022-05-03T01:00:00-06:00","35.1353","-106.5847","um025","particles/cm³","3"
        """,
        {"time": "2022-05-03T01:00:00-06:00", "device": "2178", "lat": 35.1353, "pm25": 7.5, "o3": 50 * O3, "rows": 1},
    ),
    "OpenAQ explorer": (
        """
        location_id,location_name,parameter,value,unit,datetimeUtc,datetimeLocal,timezone,latitude,longitude,provider
        8118,New Delhi,pm25,88,µg/m³,2024-01-05T18:30:00Z,2024-01-06T00:00:00+05:30,Asia/Kolkata,28.6,77.2,AirNow
        8118,New Delhi,relativehumidity,61,%,2024-01-05T18:30:00Z,2024-01-06T00:00:00+05:30,Asia/Kolkata,28.6,77.2,AirNow
        8118,New Delhi,temperature,12,c,2024-01-05T18:30:00Z,2024-01-06T00:00:00+05:30,Asia/Kolkata,28.6,77.2,AirNow
        """,
        {"time": "2024-01-06T00:00:00+05:30", "pm25": 88, "humidity_pct": 61, "temperature_c": 12, "rows": 1},
    ),
    "OpenAQ API, flattened": (
        """
        value,parameter.id,parameter.name,parameter.units,period.datetimeFrom.utc,period.datetimeFrom.local,summary.max
        9,2,pm25,µg/m³,2024-01-05T18:00:00Z,2024-01-05T19:00:00+01:00,12
        """,
        {"time": "2024-01-05T19:00:00+01:00", "pm25": 9},
    ),
    "EEA time series": (
        """
        Countrycode,AirQualityStation,AirQualityStationEoICode,SamplingPoint,AirPollutant,AirPollutantCode,Concentration,UnitOfMeasurement,DatetimeBegin,DatetimeEnd,Validity,Verification
        NO,STA-NO0057A,NO0057A,SPO-8,NO2,http://example.org/pollutant/8,21.5,µg/m3,2020-01-01 00:00:00 +01:00,2020-01-01 01:00:00 +01:00,1,1
        NO,STA-NO0057A,NO0057A,SPO-8,NO2,http://example.org/pollutant/8,500,µg/m3,2020-01-01 01:00:00 +01:00,2020-01-01 02:00:00 +01:00,-1,1
        """,
        {"time": "2020-01-01T00:00:00+01:00", "device": "NO0057A", "no2": 21.5, "rows": 1},
    ),
    "EEA download service": (
        """
        Samplingpoint,Pollutant,Start,End,Value,Unit,AggType,Validity,Verification,ResultTime
        DE/SPO.1,6001,2023-01-01 00:00:00,2023-01-01 01:00:00,14.250000000000000000,ug.m-3,hour,1,1,2024-01-01 00:00:00
        DE/SPO.1,10,2023-01-01 00:00:00,2023-01-01 01:00:00,0.3,mg.m-3,hour,1,1,2024-01-01 00:00:00
        DE/SPO.1,6001,2023-01-01 01:00:00,2023-01-01 02:00:00,0E-18,ug.m-3,hour,-99,1,2024-01-01 00:00:00
        """,
        {"time": "2023-01-01T00:00:00+01:00", "pm25": 14.25, "co": 300, "rows": 1},
    ),
    "AQS hourly": (
        """
        "State Code","County Code","Site Num","Parameter Code","POC","Latitude","Longitude","Parameter Name","Date Local","Time Local","Date GMT","Time GMT","Sample Measurement","Units of Measure","MDL","Qualifier","Method Name","Date of Last Change"
        "01","003","0010","44201",1,30.5,-87.9,"Ozone","2020-03-01","19:00","2020-03-02","01:00",0.04,"Parts per million",0.005,"","UV","2020-06-01"
        "01","003","0010","88101",3,30.5,-87.9,"PM2.5 - Local Conditions","2020-03-01","19:00","2020-03-02","01:00",8,"Micrograms/cubic meter (LC)",2,"","BAM","2020-06-01"
        "01","003","0010","86101",3,30.5,-87.9,"PM10-2.5 - Local Conditions","2020-03-01","19:00","2020-03-02","01:00",3,"Micrograms/cubic meter (LC)",2,"","BAM","2020-06-01"
        "01","003","0010","61103",1,30.5,-87.9,"Wind Speed - Resultant","2020-03-01","19:00","2020-03-02","01:00",10,"Knots",2,"","","2020-06-01"
        """,
        {
            "time": "2020-03-01T19:00:00-06:00",
            "device": "01-003-0010",
            "o3": 40 * O3,
            "pm25": 8,
            "pm10": None,
            "wind_speed": 5.144,
            "rows": 1,
        },
    ),
    "EPA daily ozone": (
        """
        Date,Source,Site ID,POC,Daily Max 8-hour Ozone Concentration,Units,Daily AQI Value,Local Site Name,AQS Parameter Code,AQS Parameter Description,Site Latitude,Site Longitude
        03/01/2023,AQS,060371103,1,0.041,ppm,38,Los Angeles,44201,Ozone,34.07,-118.23
        """,
        {"time": "2023-03-01T00:00:00", "device": "060371103", "o3": 41 * O3, "aqi": 38, "lon": -118.23},
    ),
    "AirNow hourly observations": (
        """
        "AQSID","SiteName","Status","Latitude","Longitude","Elevation","GMTOffset","ValidDate","ValidTime","PM25_AQI","PM25_Measured","NO2_Measured","PM25","PM25_Unit","NO2","NO2_Unit","CO","CO_Unit"
        "010030010","A","Active","30.49","-87.87","12.0","-6","09/02/2024","15:00","52","1","1","10.6","UG/M3","5","PPB","0.2","PPM"
        "010030011","B","Active","30.59","-87.97","40.0","-6","09/02/2024","15:00","","0","1","","","7","PPB","",""
        """,
        {"time": "2024-09-02T15:00:00+00:00", "pm25": 10.6, "no2": 5 * NO2, "co": 200 * CO, "rows": 2},
    ),
    "US embassy": (
        """
        Site,Parameter,Date (LT),Year,Month,Day,Hour,NowCast Conc.,AQI,AQI Category,Raw Conc.,Conc. Unit,Duration,QC Name
        Lima,PM2.5 - Principal,2019-01-01 01:00 PM,2019,01,01,13,44.5,123,Unhealthy,51.0,UG/M3,1 Hr,Valid
        Lima,PM2.5 - Principal,2019-01-01 02:00 PM,2019,01,01,14,-999.0,-999,N/A,985.0,UG/M3,1 Hr,Invalid
        """,
        {"time": "2019-01-01T13:00:00", "device": "Lima", "pm25": 51, "aqi": 123, "rows": 1},
    ),
    "State Department archive": (
        """
        A fact sheet with definitions is available.,,,,,,,,,,
        "These data are not fully verified, and may change.",,,,,,,,,,
        ,,,,,,,,,,
        Site,Parameter,Date (LST),Year,Month,Day,Hour,Value,Unit,Duration,QC Name
        Beijing,PM2.5,1/2/2015 3:00,2015,1,2,3,22,µg/m³,1 Hr,Valid
        Beijing,PM2.5,1/2/2015 4:00,2015,1,2,4,-999,µg/m³,1 Hr,Missing
        """,
        {"time": "2015-01-02T03:00:00", "pm25": 22, "rows": 1},
    ),
    "PurpleAir download tool": (
        """
        time_stamp,humidity,temperature,pressure,pm2.5_atm,pm10.0_atm,pm1.0_atm,2.5_um_count
        1704067200,40,50,1002.5,6.5,8.5,3,0.4
        """,
        {"time": "2024-01-01T00:00:00+00:00", "pm25": 6.5, "pm10": 8.5, "temperature_c": 10, "pressure_hpa": 1002.5},
    ),
    "PurpleAir API": (
        """
        time_stamp,sensor_index,temperature,pm2.5_cf_1_a,pm2.5_cf_1_b,pm2.5_atm_a,pm2.5_atm_b
        1704067200,7,68,30,34,20,24
        1704067260,7,68,30,90,20,80
        """,
        {"device": "7", "pm25": 22, "temperature_c": 20, "rows": 2},
    ),
    "Picarro": (
        """
        DATE        TIME          EPOCH_TIME      ALARM_STATUS  CavityPressure  CavityTemp  DasTemp  species  CH4    CH4_dry  CO2_dry
        2024-05-02  10:00:00.250  1714644000.250  0             340.0           45.0        38.2     25       1.97   2.0      420.0
        """,
        {"ch4": 2000 * 0.6557, "co2": 420_000 * 1.7988, "temperature_c": None, "pressure_hpa": None},
    ),
    "PurpleAir card": (
        """
        UTCDateTime,mac_address,current_temp_f,current_humidity,current_dewpoint_f,pm1_0_atm,pm2_5_atm,pm10_0_atm,pm2_5_cf_1,pm10_0_cf_1,pm2.5_aqi_atm,p_2_5_um
        2021/07/04T18:02:11z,84:f3:eb:1,86,30,50,2,4.5,5.5,4.7,5.9,19,1.1
        """,
        {"time": "2021-07-04T18:02:11+00:00", "pm25": 4.5, "pm10": 5.5, "temperature_c": 30, "dew_point_c": 10},
        {"columns": "pm25=pm2_5_atm"},
    ),
    "AirGradient": (
        """
        Location ID,Location Name,Sensor ID,Local Date/Time,UTC Date/Time,PM2.5 (μg/m³) raw,PM2.5 (μg/m³) corrected,0.3μm particle count,CO2 (ppm) raw,Temperature (°C) raw,Heat Index (°C),Humidity (%) raw,NOX index,PM1 (μg/m³),PM10 (μg/m³)
        81,Roof,airgradient:a1,2025-09-17 09:15:00,2025-09-17T02:15:00.000Z,33.8,21.5,1900,496,29.6,33,70,1,20,36
        """,
        {"time": "2025-09-17T09:15:00+07:00", "pm25": 21.5, "pm10": 36, "temperature_c": 29.6, "co": None},
    ),
    "Clarity": (
        """
        datasourceId,startOfPeriod,endOfPeriod,locationLatitude,locationLongitude,pm2_5ConcMass1HourMean.raw,pm2_5ConcMass1HourMean.value,pm2_5ConcMass1HourMean.status,pm2_5ConcNum1HourMean.value,pm2_5ConcMass24HourRollingMean.value,relHumidInternal1HourMean.value,no2Conc1HourMean.value
        DABC1,2024-05-01T07:00:00Z,2024-05-01T08:00:00Z,37.8,-122.3,12,9.5,calibrated-ready,30,7,55,10
        """,
        {"device": "DABC1", "lat": 37.8, "pm25": 9.5, "humidity_pct": 55, "no2": 10 * NO2},
    ),
    "Atmotube": (
        """
        Date,"VOC, ppm",AQS,"Temperature, °C","Humidity, %","Pressure, mbar","PM1, ug/m³","PM2.5, ug/m³","PM10, ug/m³",Latitude,Longitude
        2021-03-14 10:38:00,0,98,9.5,48,1007.2,1,2,3,51.27,-0.84
        """,
        {"pm25": 2, "pm10": 3, "temperature_c": 9.5, "pressure_hpa": 1007.2, "lon": -0.84},
    ),
    "AirCasting": (
        """
        ,,,,,Sensor_Name,Sensor_Name,Sensor_Name,Sensor_Name
        ,,,,,AirBeam3-F,AirBeam3-PM1,AirBeam3-PM2.5,AirBeam3-RH
        ,,,,,Measurement_Type,Measurement_Type,Measurement_Type,Measurement_Type
        ,,,,,Temperature,Particulate Matter,Particulate Matter,Humidity
        ,,,,,Measurement_Units,Measurement_Units,Measurement_Units,Measurement_Units
        ,,,,,fahrenheit,microgram per cubic meter,microgram per cubic meter,percent
        ObjectID,Session_Name,Timestamp,Latitude,Longitude,1:Measurement_Value,2:Measurement_Value,3:Measurement_Value,4:Measurement_Value
        1,Walk,2023-10-06T14:54:19.000,5.65,-0.18,95.0,4.0,6.0,33.0
        """,
        {"device": "Walk", "pm25": 6, "temperature_c": 35, "humidity_pct": 33},
    ),
    "Sniffer4D": (
        """
        #Created by: Mapper 2.4
        ProjectName : Organization :
        Time Stamp,Longitude,Latitude,Abs.Alt m,Temperature ℃,Humidity %,Pressure Pa,SO2 μg/m³,CO mg/m³,O3+NO2 μg/m³,PM1.0 μg/m³,PM2.5 μg/m³,PM10 μg/m³,,Serial No.
        \ufeff2025-03-26 11:19:09,113.9,22.5,69,21,50,100800,12,0.4,80,30,48,60,,s-1
        \ufeff2025-03-26 11:19:10,113.9,22.6,72,21,50,100760,12,0.4,80,30,50,65,,s-1
        """,
        {"device": "s-1", "height_m": 49, "pm25": 48, "pm10": 60, "co": 400, "o3": None, "pressure_hpa": 1008},
        {"ground_m": 20},
    ),
    "flight log in feet": (
        """
        time(millisecond),datetime(utc),latitude,longitude,height_above_takeoff(feet),altitude_above_seaLevel(feet),speed(mph),battery_temperature(f),pm2p5
        100,2024-06-01 14:00:00,40.1,-75.2,100,450,9,95,17
        """,
        {"time": "2024-06-01T14:00:00+00:00", "height_m": 30.48, "pm25": 17, "temperature_c": None},
    ),
    "Aeroqual": (
        """
        Date Time,Monitor ID,Location ID,PM10(mg/m3),PM2.5(mg/m3),O3(ppm)
        5 Mar 2021 09:31,1,2,0.031,0.012,0.02
        """,
        {"time": "2021-03-05T09:31:00", "pm25": 12, "pm10": 31, "o3": 20 * O3},
    ),
    "IQAir": (
        """
        Source,Timezone,Datetime_start(UTC),Datetime_end(UTC),AQI US,AQI CN,PM2.5 (ug/m3),PM10 (ug/m3),CO2 (ppm),Temperature (Celsius),Temperature (Fahrenheit)
        Office,Asia/Bangkok,2023-02-01T03:00:00.000Z,2023-02-01T04:00:00.000Z,97,49,34,50,420,30,86
        """,
        {"time": "2023-02-01T03:00:00+00:00", "pm25": 34, "aqi": 97, "temperature_c": 30},
    ),
    "AirKorea": (
        """
        지역,망,측정소코드,측정소명,측정일시,SO2,CO,O3,NO2,PM10,PM25,주소
        서울 중구,도시대기,111121,중구,2022010124,0.003,0.5,0.02,0.03,25,14,서울
        """,
        {"time": "2022-01-02T00:00:00", "device": "111121", "so2": 3 * SO2, "co": 500 * CO, "pm25": 14},
    ),
    "Taiwan": (
        f"測站,日期,測項,{hours('{:02}')}\n"
        f"中山,2022/01/01 00:00:00,PM2.5,12#,{hours('{}', steps=range(11, 34))}\n"
        f"中山,2022/01/01 00:00:00,CO,x,{hours('0.5', steps=range(23))}\n",
        {"time": "2022-01-01T01:00:00", "device": "中山", "pm25": 11, "co": 500 * CO, "rows": 23},
    ),
    "Taiwan, with two winds and no rain": (
        f"測站,日期,測項,{hours('{:02}')}\n"
        + "".join(
            f"中山,2022/01/01,{name},{hours(cell)}\n"
            for name, cell in {"PM2.5": "9", "WIND_SPEED": "3", "WS_HR": "2", "RAINFALL": "NR"}.items()
        ),
        {"wind_speed": 2, "rain_mm": 0, "rows": 24},
    ),
    "Japan": (
        """
        測定局コード,日付,時,SO2(ppm),NO2(ppm),Ox(ppm),SPM(mg/m3),PM2.5(μg/m3),WD(16Dir),WS(m/s),TEMP(℃),HUM(％)
        13101010,2023/04/01,01,0.001,0.02,0.03,0.015,9,北北東,1.5,12.5,60
        """,
        {"time": "2023-04-01T01:00:00", "no2": 20 * NO2, "pm25": 9, "wind_dir": 22.5, "humidity_pct": 60},
    ),
    "Chinese headers": (
        """
        监测时间,站点名称,经度,纬度,PM2.5浓度（μg/m³）,二氧化氮（微克/立方米）,一氧化碳(mg/m³),风向
        2024年3月2日 9时,和睦小学,120.12,30.31,35,40,0.8,东北风
        """,
        {"time": "2024-03-02T09:00:00", "device": "和睦小学", "pm25": 35, "no2": 40, "co": 800, "wind_dir": 45},
    ),
    "CPCB repository": (
        """
        Timestamp,PM2.5 (µg/m³),NO (µg/m³),NO2 (µg/m³),NOx (ppb),CO (mg/m³),Ozone (µg/m³),O Xylene (µg/m³),AT (°C),RH (%),WS (m/s),WD (deg),RF (mm),TOT-RF (mm),BP (mmHg),VWS (m/s)
        2024-01-01 00:00:00,140,9,44,31,1.2,18,NA,14,80,0.6,250,0,0,750,NA
        """,
        {"pm25": 140, "no2": 44, "co": 1200, "o3": 18, "temperature_c": 14, "pressure_hpa": 999.9},
    ),
    "CPCB blocks": (
        """
        CENTRAL POLLUTION CONTROL BOARD,,,
        City,Pune,,
        Station,"Karve Road, Pune",,
        From Date,To Date,PM2.5,NH3
        01-04-2020 00:00,01-04-2020 01:00,9.5,None
        ,,,
        Prescribed Standards,,0-80,0-4
        From Date,To Date,NO2,CO
        01-04-2020 00:00,01-04-2020 01:00,20,0.7
        """,
        {"time": "2020-04-01T00:00:00", "device": "Karve Road, Pune", "pm25": 9.5, "no2": 20, "co": 700, "rows": 1},
    ),
    "India by city": (
        """
        City,Datetime,PM2.5,PM10,NO,NO2,NOx,NH3,CO,SO2,O3,Benzene,AQI,AQI_Bucket
        Delhi,2015-01-01 01:00:00,454.5,935.2,81.5,41.8,187.7,27.5,9.29,3.4,54.9,25.2,472,Severe
        """,
        {"device": "Delhi", "pm25": 454.5, "no2": 41.8, "co": 9290, "aqi": 472},
    ),
    "Madrid": (
        f"PROVINCIA;MUNICIPIO;ESTACION;MAGNITUD;PUNTO_MUESTREO;ANO;MES;DIA;{hours('H{0:02};V{0:02}', ';', range(1, 25))}\n"
        f"28;079;4;8;28079004_8_8;2023;01;05;00099;N;{hours('00031;V', ';', range(23))}\n",
        {"time": "2023-01-05T02:00:00", "device": "4", "no2": 31, "rows": 23},
    ),
    "France": (
        """
        Date de début;Date de fin;Organisme;code site;nom site;Polluant;type de valeur;valeur;valeur brute;unité de mesure;code qualité;validité
        2021/10/22 00:00:00;2021/10/22 01:00:00;ATMO;FR01011;Metz;NO;horaire;1.1;1.1;µg-m3;A;1
        2021/10/22 00:00:00;2021/10/22 01:00:00;ATMO;FR01011;Metz;PM2.5;horaire;6.4;6.35;µg-m3;A;1
        2021/10/22 01:00:00;2021/10/22 02:00:00;ATMO;FR01011;Metz;PM2.5;horaire;90;90;µg-m3;N;-1
        """,
        {"device": "FR01011", "pm25": 6.4, "rows": 1},
    ),
    "Germany": (
        """
        Bundesland;Stationscode;Stationsname;Schadstoff;Datum;Uhrzeit;Messwert;Einheit
        Berlin;DEBE010;Wedding;"Feinstaub (PM₁₀)";'01.03.2020';'24:00';14;µg/m³
        Berlin;DEBE010;Wedding;"Stickstoffdioxid (NO₂)";'01.03.2020';'24:00';22,5;µg/m³
        "Quelle: Umweltbundesamt"
        """,
        {"time": "2020-03-02T00:00:00", "pm10": 14, "no2": 22.5, "rows": 1},
    ),
    "UK-AIR, two sites": (
        """
        All Data GMT hour ending
        Site Name,,"Leeds Centre",,"York Fishergate",
        Latitude,,53.8,,53.95,
        Longitude,,-1.55,,-1.08,
        Date,Time,"Nitrogen dioxide",Status,"Nitrogen dioxide",Status
        2024-01-01,24:00:00,99,S ugm-3,21,V ugm-3
        2024-01-02,01:00:00,15,V ugm-3,No data,
        End
        """,
        {"time": "2024-01-02T00:00:00+00:00", "device": "York Fishergate", "lat": 53.95, "no2": 21, "rows": 2},
    ),
    "London Air": (
        """
        Site,Species,ReadingDateTime,Value,Units,Provisional or Ratified
        KC1,NO2,21/11/2022 00:15,26.6,ug m-3,P
        KC1,NOX,21/11/2022 00:15,40,ug m-3 as NO2,P
        """,
        {"time": "2022-11-21T00:15:00", "no2": 26.6, "rows": 1},
    ),
    "station, parameter and unit rows": (
        """
        Station: Burnaby South  Periodically: 2022-01-01 to 2022-01-02
        Date Time,PM25,NO2,TEMP_MEAN
        ,ug/m3,ppb,Deg.C
        1/13/2022 24:00 AM,4.5,10,-3
        Minimum,4.5,10,-3
        MinDate,1/13/2022,1/13/2022,1/13/2022
        """,
        {"time": "2022-01-14T00:00:00", "pm25": 4.5, "no2": 10 * NO2, "temperature_c": -3, "rows": 1},
    ),
    "Beijing, a column per site": (
        """
        date,hour,type,东四,天坛
        20200101,5,PM2.5,31,
        20200101,5,PM2.5_24h,20,21
        20200101,5,CO,0.7,
        """,
        {"time": "2020-01-01T05:00:00", "device": "东四", "pm25": 31, "co": 700, "rows": 1},
    ),
    "aligned with spaces": (
        """
        siteID year month day hour longitude latitude PM2.5
        70001 2014 11 24 19    125.3230      43.9167       98
        70002 2014 11 24 19    125.2870      43.9100    -9999
        """,
        {"time": "2014-11-24T19:00:00", "device": "70001", "lat": 43.9167, "pm25": 98, "rows": 1},
    ),
    "Poland": (
        """
        Nr,1,2
        Kod stacji,DsJelGorOgin,MzWarAlNiepo
        Wskaźnik,NO2,NO2
        Czas uśredniania,1g,1g
        Jednostka,ug/m3,ug/m3
        2019-01-01 01:00:00,51,40
        """,
        {"time": "2019-01-01T01:00:00", "device": "DsJelGorOgin", "no2": 51, "rows": 2},
    ),
    "Poland, with a gap in the first row": (
        """
        Nr,1,2,3
        Kod stacji,A,B,C
        Wskaźnik,PM10,PM10,PM10
        2019-01-01 01:00:00,51,,40
        """,
        {"device": "A", "pm10": 51, "rows": 2},
    ),
    "TEOM": (
        """
        Serial Number,Variant,Software Version
        1405A1,,1.7

        Time Stamp,Status,PM-10 base MC,PM-10 1-Hr MC,PM-10 MC
        02 - Jan - 2024 10:00:00,0,29,39,31
        """,
        {"time": "2024-01-02T10:00:00", "device": "1405A1", "pm10": 31},
    ),
    "New South Wales": (
        """
        Date,Time,ALBION PARK PM2.5 1h average [µg/m³],BARGO PM2.5 1h average [µg/m³],COOK PM2.5 1h average [µg/m³],ALBION PARK NO2 1h average [pphm]
        13/01/2020,01:00,5,6,7,1.1
        """,
        {"device": "ALBION PARK", "pm25": 5, "no2": 11 * NO2, "rows": 3},
    ),
    "Canada": (
        "Units//Unités,ppb\n"
        f"Pollutant//Polluant,NAPS ID//Identifiant SNPA,Date//Date,{hours('H{0:02}//H{0:02}', steps=range(1, 25))}\n"
        f"O3,010102,20200101,{hours('30')}\n",
        {"time": "2020-01-01T01:00:00", "device": "010102", "o3": 30 * O3, "rows": 24},
    ),
    "Open-Meteo": (
        """
        latitude,longitude,elevation,utc_offset_seconds,timezone,timezone_abbreviation
        52.5,13.4,38.0,7200,Europe/Berlin,GMT+2

        time,pm2_5 (μg/m³),carbon_monoxide (μg/m³)
        2024-06-01T00:00,8,150
        """,
        {"time": "2024-06-01T00:00:00+02:00", "lat": 52.5, "lon": 13.4, "pm25": 8, "co": 150},
    ),
    "logger with a stopwatch": (
        """
        Time (s),GPS Date,GPS Time,Lat,Lng,Alt AGL (m),PM2.5,Temp(C),Battery (V)
        0.5,13/06/2024,10:00:00.5,51.5,-0.1,10,2,20,15
        """,
        {"time": "2024-06-13T10:00:00.500000", "height_m": 10, "pm25": 2, "temperature_c": 20},
    ),
    "trams": (
        """
        timestamp,tram-id,latitude,longitude,pm25,BME680_pressure,BME680_humidity
        1554085919,2,60.2,24.9,4,101672,45
        1554085920,2,0.0,0.0,4,101672,45
        1554085921,3,60.3,24.9,5,101672,45
        1554085922,3,60.4,24.9,6,101672,45
        """,
        {"device": "2", "pm25": 4, "humidity_pct": 45, "pressure_hpa": 1016.72, "rows": 3},
    ),
}


@pytest.mark.parametrize("provider", LAYOUTS)
def test_provider_layout(read, provider):
    text, expected, *options = LAYOUTS[provider]
    table = read(text, **(options[0] if options else {})).table
    first = table.iloc[0].to_dict() | {"time": table["time"][0].isoformat(), "rows": len(table)}
    for name, value in expected.items():
        assert first.get(name) == (pytest.approx(value, rel=1e-3) if isinstance(value, int | float) else value), name


def test_indices_under_the_names_of_pollutants_are_not_taken_for_concentrations(read):
    with pytest.raises(InputError, match="each pollutant's AQI"):
        read("date, pm25, pm10\n2020/4/1, 65, 30\n", "delhi, india-air-quality.csv")


def test_real_exports_give_their_known_figures(data, monkeypatch):
    monkeypatch.chdir(data / "formats")
    for (file, options), rows in pd.read_csv("expected.csv", keep_default_na=False).groupby(["file", "options"]):
        words = shlex.split(options)
        table = read_readings(file, read_options(**{words[0][2:]: words[1]} if words else {})).table
        for row in rows.to_dict("records"):
            values = table[row["pollutant"]]
            assert (values.count(), values.mean()) == pytest.approx((row["count"], row["mean"]), rel=0.01), file
            assert values.max() == pytest.approx(row["max"], abs=0.01), file
            if row["lat"]:
                assert table.loc[0, ["lat", "lon"]].tolist() == pytest.approx(
                    [float(row["lat"]), float(row["lon"])], abs=1e-4
                )
            if row["first_day"]:
                assert str(table["time"][0].date()) == row["first_day"]


def test_field_files_give_their_known_figures(data, monkeypatch):
    monkeypatch.chdir(data / "field")
    for row in pd.read_csv("expected.csv", keep_default_na=False).to_dict("records"):
        words = shlex.split(row["options"])
        others, words = words[: len(words) % 2], words[len(words) % 2 :]
        options = {name[2:].replace("-", "_"): value for name, value in zip(words[::2], words[1::2], strict=True)}
        values = read_readings([row["file"], *others], read_options(**options)).table[row["column"]]
        # That file has 50 and 52 °F, and the figure given for it is the first alone.
        mean = values[0] if row["file"] == "purpleair_api_plain.csv" else values.mean()
        close = pytest.approx(row["mean"], rel=2e-6 if row["column"] == "lat" else 1e-3)
        assert (values.count(), mean) == (row["count"], close), row["file"]


def test_the_beijing_folder_equals_a_plain_reading_of_one_station(data):
    table = read_readings(data / "beijing").table
    raw = pd.read_csv(next((data / "beijing").glob("*Dongsi*")))
    dongsi = table[table["device"] == "Dongsi"].reset_index(drop=True)
    assert len(table) == 420_768
    assert (dongsi["lat"] == 39.929).all()
    assert dongsi["time"].equals(pd.to_datetime(raw[["year", "month", "day", "hour"]]).dt.as_unit("us"))
    for ours, theirs in {"pm25": "PM2.5", "co": "CO", "o3": "O3", "wind_speed": "WSPM", "rain_mm": "RAIN"}.items():
        assert dongsi[ours].equals(raw[theirs])
    assert (dongsi["wind_dir"][raw["wd"] == "WNW"] == 292.5).all()
